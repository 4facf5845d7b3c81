package roster

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/solocron/solocron/internal/order"
	"github.com/solocron/solocron/scheduler/internal/plan"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

// An Index says which definition of each job a table has.
type Index map[string]mark

type mark struct{ fingerprint, timing uint64 }

// Add lists a job.
func (x Index) Add(name string, fingerprint uint64, timing string) {
	x[name] = mark{fingerprint, xxhash.Sum64String(timing)}
}

// IndexOf returns the index of a published table.
func IndexOf(table state.Table) Index {
	index := make(Index, len(table.Jobs))
	for _, job := range table.Jobs {
		index.Add(job.Name, job.Fingerprint, job.Timing)
	}
	return index
}

// A View is the replicas that take on work, at one moment. It never changes.
type View struct {
	seats []seat // the most recently loaded first
}

type seat struct {
	*state.Member
	jobs Index
	seed uint64
	// replaced is set if a later process has the same ID. This one has most
	// likely been killed, and is only waiting for its presence to run out.
	replaced bool
}

// NewView seats the members that are alive and not draining, and whose tables
// are among those given by ID.
func NewView(members []state.Member, tables map[string]Index) *View {
	var view View
	for _, member := range members {
		if jobs, known := tables[member.Table.ID]; known && member.Alive() && !member.Draining {
			replaced := slices.ContainsFunc(members, func(other state.Member) bool {
				return other.ID == member.ID && other.Joined > member.Joined && other.Alive()
			})
			view.seats = append(view.seats, seat{&member, jobs, xxhash.Sum64String(member.ID), replaced})
		}
	}
	order.By(view.seats, func(a, b seat) int {
		return cmp.Or(cmp.Compare(b.Loaded, a.Loaded), cmp.Compare(a.Instance, b.Instance))
	})
	return &view
}

// same reports whether two views place every job alike.
func (v *View) same(other *View) bool {
	return other != nil && slices.EqualFunc(v.seats, other.seats, func(a, b seat) bool {
		return a.Instance == b.Instance && a.Table.ID == b.Table.ID && a.replaced == b.replaced
	})
}

// Replicas returns how many replicas take on work.
func (v *View) Replicas() int { return len(v.seats) }

// Disagrees reports whether they have different tables.
func (v *View) Disagrees() bool {
	return slices.ContainsFunc(v.seats, func(s seat) bool { return s.Table.ID != v.seats[0].Table.ID })
}

// Limited reports whether any of them may be too full to take a job.
func (v *View) Limited() bool {
	return slices.ContainsFunc(v.seats, func(s seat) bool { return s.MaxRunning > 0 })
}

// Definer returns the replica whose definition of a job the cluster follows:
// the one that loaded it most recently. It is nil if no table has the job.
func (v *View) Definer(job string) *state.Member {
	if definer, _ := v.definition(job); definer != nil {
		return definer.Member
	}
	return nil
}

func (v *View) definition(job string) (*seat, mark) {
	for i := range v.seats {
		if mark, has := v.seats[i].jobs[job]; has {
			return &v.seats[i], mark
		}
	}
	return nil, mark{}
}

// able reports whether a seat can run this definition of a job.
func (v *View) able(s *seat, job *spec.Compiled, dynamic bool) bool {
	for label, value := range job.Requires {
		if have, has := s.Labels[label]; !has || have != value {
			return false
		}
	}
	if !dynamic {
		return s.jobs[job.Name].fingerprint == job.Fingerprint
	}
	// Calendars and pools come from a table, and must mean one thing.
	usesTable := len(job.Exclude) > 0 || job.Pool != ""
	return slices.Contains(s.Dynamic, job.Handler) && (!usesTable || s.Table.ID == v.seats[0].Table.ID)
}

// score is the rendezvous hash of a seat and a job's name. The highest is first.
func (s *seat) score(name uint64) uint64 {
	x := name ^ s.seed // finished as in SplitMix64
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	if x = (x ^ x>>31) >> 1; !s.replaced {
		x |= 1 << 63
	}
	return x
}

// Able returns the replicas that can run this definition of a job, first-ranked first.
func (v *View) Able(job *spec.Compiled, dynamic bool) []*state.Member {
	seats := slices.DeleteFunc(slices.Clone(v.seats), func(s seat) bool { return !v.able(&s, job, dynamic) })
	name := xxhash.Sum64String(job.Name)
	order.By(seats, func(a, b seat) int { return cmp.Compare(b.score(name), a.score(name)) })
	members := make([]*state.Member, len(seats))
	for i := range seats {
		members[i] = seats[i].Member
	}
	return members
}

// Place returns the standing of one replica's definition of a job and, if that
// is Current, how many replicas rank ahead of it.
func (v *View) Place(instance string, job *spec.Compiled, dynamic bool) (standing plan.Standing, rank int) {
	definer, followed := v.definition(job.Name)
	switch {
	case definer == nil && !dynamic:
		return plan.Outdated, 0
	case definer != nil && (dynamic || followed.timing != xxhash.Sum64String(job.Timing)):
		return plan.Retired, 0
	case definer != nil && followed.fingerprint != job.Fingerprint:
		return plan.Outdated, 0
	}
	self := slices.IndexFunc(v.seats, func(s seat) bool { return s.Instance == instance })
	if self < 0 || !v.able(&v.seats[self], job, dynamic) {
		return plan.Outdated, 0
	}
	name := xxhash.Sum64String(job.Name)
	own := v.seats[self].score(name)
	for i := range v.seats {
		if s := &v.seats[i]; s.score(name) > own && v.able(s, job, dynamic) {
			rank++
		}
	}
	return plan.Current, rank
}
