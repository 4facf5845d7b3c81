package etcd_test

import (
	"testing"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/driver/drivertest"
	"github.com/solocron/solocron/locking/etcd"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	members := make(chan int, 1)
	members <- 3 // for the shared store; those that forget have one
	close(members)
	drivertest.Run(t, drivertest.Harness{Start: func(t *testing.T) drivertest.Store {
		cluster := testserver.StartEtcd(t, testserver.EtcdConfig{Members: <-members})
		connectBackend := func() driver.Backend { return etcd.New(connect(t, cluster)) }
		return drivertest.Store{
			Connect: connectBackend,
			Empty:   func() { cluster.RestartFrom(nil) },
			Snapshot: func() func() {
				snapshot := cluster.Snapshot()
				// To a new client a restored cluster looks like a restarted one.
				// It takes one that lived through it, as a replica does, to tell.
				return func() {
					survivor := connectBackend()
					awaitStatus(t, survivor)
					cluster.RestartFrom(snapshot)
					awaitStatus(t, survivor)
				}
			},
		}
	}})
}
