package memory_test

import (
	"testing"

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
