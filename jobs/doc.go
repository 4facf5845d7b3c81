// Package jobs is what the author of a job sees: a [Registry] of typed
// handlers, and the [Run] that each call is given.
//
// A job's args are decoded and checked when its table loads, so a typo fails
// then and not at 3 a.m. Each run has its own copy of them. A handler that
// panics fails its run and nothing else.
//
// A handler is asked to stop through its context, and [context.Cause] says why.
// Nothing can force it to: one that carries on after [ErrLockLost] may be
// working beside its replacement, which is what [Run.Token] is for.
package jobs
