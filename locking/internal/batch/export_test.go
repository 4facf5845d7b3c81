package batch

const FullEnough, MaxSenders = fullEnough, maxSenders
