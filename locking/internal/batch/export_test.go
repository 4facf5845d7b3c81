package batch

const FullEnough = fullEnough
