package redislua_test

import (
	"testing"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/driver/drivertest"
	"github.com/solocron/solocron/locking/redislua"
)

func TestConformanceOnOneServer(t *testing.T) {
	t.Parallel()
	drivertest.Run(t, drivertest.Harness{Start: func(t *testing.T) drivertest.Store {
		server := testserver.StartRedis(t)
		return drivertest.Store{
			Connect: func() driver.Backend { return redislua.New(server.Client()) },
			Empty:   func() { server.Do("flushall") },
			Snapshot: func() func() {
				snapshot := server.Snapshot()
				return func() { server.RestartFrom(snapshot) }
			},
		}
	}})
}
