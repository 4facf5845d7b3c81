// Package acceptance tests the scheduler as it is deployed: replicas are
// processes, stores are real servers, and faults are signals.
//
// The test binary is also the replica. It is a program built on cli.Main, whose
// handler writes each call to a file, so that the tests do not have to take the
// scheduler's word for what ran.
package acceptance
