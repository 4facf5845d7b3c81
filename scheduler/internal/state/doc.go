// Package state defines what the scheduler keeps in the store, and reads it.
//
// Every stored value begins with its format version and ends with a checksum.
// One that is damaged, or of a newer format, fails to decode; callers report it
// and leave it as it is.
//
// A namespace has four spaces:
//
//	jobs     a Record per job, whose log is the job's history of Outcomes
//	board    what every replica polls: Members, Requests and two markers
//	tables   the job tables that replicas have loaded, without args
//	dynamic  a Definition per dynamic job
package state
