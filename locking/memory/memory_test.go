package memory_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/driver/drivertest"
	"github.com/solocron/solocron/locking/memory"
)

func TestConformance(t *testing.T) {
	drivertest.Run(t, drivertest.Harness{Start: func(*testing.T) drivertest.Store {
		store := memory.New()
		return drivertest.Store{
			Connect: func() driver.Backend { return store },
			Empty:   func() { store.Revert(memory.Snapshot{}) },
			Snapshot: func() func() {
				snapshot := store.Snapshot()
				return func() { store.Revert(snapshot) }
			},
		}
	}})
}

func TestASnapshotIsNotChangedByLaterWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, key := memory.New(), driver.Key{Space: "jobs", Name: "backup"}
		write := func(text string) {
			time.Sleep(driver.HealingWindow)
			store.Apply(t.Context(), []driver.Op{{
				Kind: driver.Acquire, Key: key, Holder: text,
				Write: driver.Replace, Record: []byte(text), Append: []driver.Line{{Data: []byte(text)}}, Keep: 10,
			}})
		}
		write("saved")
		snapshot := store.Snapshot()
		for _, text := range []string{"first", "second"} {
			write(text)
			store.Revert(snapshot)
			lines, _ := store.Log(t.Context(), key, 0, 10)
			listed, _ := store.List(t.Context(), key.Space)
			if len(lines) != 1 || string(lines[0]) != "saved" || string(listed[key.Name].Record) != "saved" {
				t.Fatalf("after %q the log is %q and the record %q", text, lines, listed[key.Name].Record)
			}
		}
	})
}

func TestAWatcherThatDoesNotReadHoldsNobodyUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memory.New()
		store.Watch(t.Context(), "")
		for range 1000 {
			if result := store.Apply(t.Context(), []driver.Op{{Kind: driver.Release, Notify: true}})[0]; result.Answer != driver.Applied {
				t.Fatalf("got %+v", result)
			}
		}
	})
}
