// Package drivertest checks that a backend keeps the guarantees of package
// driver. Every backend passes this one suite.
//
// The suite waits for what must happen and never demands speed, so it holds on
// a busy machine. It repeats an operation whose answer is Unknown, as callers do.
package drivertest

import (
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/solocron/solocron/locking/driver"
)

// A Harness gives the suite stores to test.
type Harness struct {
	// Start sets up an empty store that ends with t. It is called once, and
	// once more for each way in which the store can be made to forget.
	Start func(t *testing.T) Store
}

// A Store is one store under test.
type Store struct {
	// Connect returns a new client of the store, as another process would have.
	// It is called from many goroutines.
	Connect func() driver.Backend
	// Empty, if set, makes the store lose all its data.
	Empty func()
	// Snapshot, if set, saves the store's data. Calling revert takes the store
	// back to it, as a restart from a backup does.
	Snapshot func() (revert func())
}

var cases = []func(*client){
	aHeldLockIsRefused, aReleasedLockLeavesNothing, tokensRise, onlyTheHolderRenewsAndReleases,
	oneOfManyRivalsWins, releaseOfNothingIsApplied,
	aLeaseEndsNoSoonerThanAsked, renewalStartsTheLeaseAnew, renewalCanShortenTheLease,
	aRecordOutlivesItsLease, aLateReleaseIsAppliedOrChangesNothing,

	writesAdvanceTheVersion, writesNeedTheVersionAndTheLock, matchNeedsTheVersion,
	zeroLeaseWritesAndLeavesTheLockFree, deleteRemovesRecordAndLog, logsAreNewestFirstAndTrimmedByLane,
	listShowsWhatExistsInOneSpace, anyTextIsAKey, bigBatchesAreAnsweredInOrder, bigRecordsSurvive,

	repeatsAreAppliedOnce, repeatsOfAnUnheldWriteAreAppliedOnce, aRepeatedAcquireStartsTheLeaseAnew,
	aRepeatedAcquireRevivesAnUntakenEntry, lateCopiesUndoNothing, lateCopiesSpareTheNextHolder,

	theLineIsServedInOrder, releaseLeavesTheLine, aPlaceRunsOut, aPlaceCanBeKept,
	statusOfASoundStore, callsEndWithTheirContext, historiesUnderFaultsAreLinearizable,
}

var watcherCases = []func(*client){notifySendsAHint, releaseHintsAtTheNextWaiter, aWatchEndsWithItsContext}

// Run runs the suite. Its cases run all at once, each in a space of its own.
func Run(t *testing.T, harness Harness) {
	// The cases mostly sleep, so they are not held to the limit on t.Parallel.
	var group sync.WaitGroup
	defer group.Wait()
	run := func(name string, test func(*testing.T)) { group.Go(func() { t.Run(name, test) }) }

	store := harness.Start(t)
	if store.Empty != nil {
		run("anEmptiedStoreHeals", func(t *testing.T) { heals(t, harness.Start(t), false) })
	}
	if store.Snapshot != nil {
		run("aRevertedStoreHeals", func(t *testing.T) { heals(t, harness.Start(t), true) })
	}
	all := cases
	if _, watches := store.Connect().(driver.Watcher); watches {
		all = slices.Concat(cases, watcherCases)
	}
	for _, test := range all {
		name := runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
		name = name[strings.LastIndexByte(name, '.')+1:]
		run(name, func(t *testing.T) { test(newClient(t, store, name)) })
	}
}
