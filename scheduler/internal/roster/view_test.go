package roster_test

import (
	"fmt"
	"testing"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/scheduler/internal/plan"
	"github.com/solocron/solocron/scheduler/internal/roster"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

func cluster(replicas, jobs int) ([]state.Member, map[string]roster.Index, []*spec.Compiled) {
	var members []state.Member
	for i := range replicas {
		id := fmt.Sprint("r", i)
		members = append(members, state.Member{Instance: id, ID: id, Table: state.TableRef{ID: "t"}, Entry: driver.Entry{Holder: id}})
	}
	index := roster.Index{}
	var compiled []*spec.Compiled
	for i := range jobs {
		job := &spec.Compiled{Name: fmt.Sprint("job-", i), Times: &spec.Times{}, Policy: &spec.Policy{}, Fingerprint: 1}
		index.Add(job.Name, job.Fingerprint, job.Timing)
		compiled = append(compiled, job)
	}
	return members, map[string]roster.Index{"t": index}, compiled
}

func TestWorkIsSpreadEvenlyAndOnlyALeaversShareMoves(t *testing.T) {
	members, tables, jobs := cluster(10, 5000)
	all, fewer := roster.NewView(members, tables), roster.NewView(members[1:], tables)
	share := map[string]int{}
	for _, job := range jobs {
		ranked := all.Able(job, false)
		share[ranked[0].ID]++
		heir := ranked[0]
		if heir.ID == "r0" {
			heir = ranked[1]
		}
		if standing, rank := fewer.Place(heir.Instance, job, false); standing != plan.Current || rank != 0 {
			t.Fatalf("%s has rank %d for %s", heir.ID, rank, job.Name)
		}
	}
	for id, n := range share {
		if n < 425 || n > 575 {
			t.Errorf("%s has %d of 5000 jobs", id, n)
		}
	}
}

func TestARestartedReplicaRanksAheadOfItsFormerSelf(t *testing.T) {
	members, tables, jobs := cluster(2, 100)
	members[1].ID, members[1].Joined = members[0].ID, 1
	view := roster.NewView(members, tables)
	for _, job := range jobs {
		if _, rank := view.Place("r1", job, false); rank != 0 {
			t.Fatalf("it has rank %d for %s", rank, job.Name)
		}
	}
}
