package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"testing"
)

// A stage owns the processes and files of one measurement. It is as much of a
// testing.TB as package testserver uses, so that servers start as in the tests.
type stage struct {
	testing.TB
	cleanups []func()
	failure  string
}

func (s *stage) Helper()                {}
func (s *stage) Cleanup(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }
func (s *stage) Fatal(args ...any)      { s.Fatalf("%s", fmt.Sprint(args...)) }

func (s *stage) Fatalf(format string, args ...any) {
	s.failure = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func (s *stage) TempDir() string {
	dir, err := os.MkdirTemp("", "solocron-bench")
	must(s, err)
	s.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

// attempt runs a measurement on a stage of its own. A failure is reported, and
// spoils the exit status, but the other measurements go on.
func (b *bench) attempt(name string, measure func(testing.TB)) {
	s, done := &stage{}, make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // replicas end with the thread that started them
		measure(s)
	}()
	<-done
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	if s.failure != "" {
		b.failed = true
		log.Printf("%s failed: %s", name, s.failure)
	}
}

// repeat returns the results of those repeats of a measurement that did not fail.
func repeat[R any](b *bench, name string, measure func(testing.TB) R) (results []R) {
	for range b.repeats {
		b.attempt(name, func(tb testing.TB) { results = append(results, measure(tb)) })
	}
	return results
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
