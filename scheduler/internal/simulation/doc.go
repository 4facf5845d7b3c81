// Package simulation runs real replicas on the memory backend in fake time, with
// jobs and faults drawn from a seed, and has package promises judge what happened.
// It is all tests.
//
//	go test ./scheduler/internal/simulation                     the seeds of CI
//	go test ./scheduler/internal/simulation -seeds 20000        more; -first says where to begin
//	go test ./scheduler/internal/simulation -seed 1234 -v       one again, with every write to a job
//
// A seed fixes the jobs, the faults, each handler's behaviour, each message's
// fate and every random ID. It does not fix the order of Go's maps, nor which of
// two goroutines runs first at one instant, so a failure that hangs on those may
// need -count to come back.
//
// A freeze stops a replica's loop, calls and handlers, but not its timers. The
// store's clock is always right.
package simulation
