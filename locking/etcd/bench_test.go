package etcd_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/etcd"
)

// BenchmarkFirings does the store's work for 500 jobs that come due together, on
// three members: one replica claims and releases them, and another looks.
func BenchmarkFirings(b *testing.B) {
	const jobs = 500
	cluster := testserver.StartEtcd(b, testserver.EtcdConfig{Members: 3})
	first, second := etcd.New(connect(b, cluster)), etcd.New(connect(b, cluster))
	record, line := strings.Repeat("r", 70), strings.Repeat("l", 150)
	ops, versions := make([]driver.Op, jobs), make([]driver.Version, jobs)
	for firing := 0; b.Loop(); firing++ {
		holder := fmt.Sprint("replica#", firing)
		for i := range ops {
			ops[i] = writing(acquire(strconv.Itoa(i), holder, 30*time.Second), versions[i], record)
		}
		for i, claim := range all(b, first, driver.Applied, ops...) {
			ops[i] = writing(release(strconv.Itoa(i), holder), claim.Entry.Version, record, line)
			versions[i] = claim.Entry.Version.Next()
		}
		all(b, first, driver.Applied, ops...)
		for i := range ops {
			ops[i] = get(strconv.Itoa(i))
		}
		all(b, second, driver.Applied, ops...)
	}
	b.ReportMetric(float64(jobs*b.N)/b.Elapsed().Seconds(), "firings/s")
}
