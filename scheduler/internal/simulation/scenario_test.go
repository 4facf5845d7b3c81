package simulation

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/solocron/solocron/scheduler/spec"
)

const (
	ms     = time.Millisecond
	second = time.Second
)

// dice draw from a seed.
type dice struct{ *rand.Rand }

// diceFor returns dice that depend on nothing but the seed, a subject and a
// number, so that what one goroutine draws cannot shift what another gets.
func diceFor(seed uint64, subject string, number int64) dice {
	return dice{rand.New(rand.NewPCG(seed, xxhash.Sum64(binary.AppendVarint([]byte(subject), number))))}
}

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) between(least, most time.Duration) time.Duration {
	return least + time.Duration(d.Int64N(int64(max(most-least, 0))+1))
}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// A scenario is the cluster of one seed, before anything goes wrong.
type scenario struct {
	hosts []host
	pools map[string]spec.Pool
	table []definition
	// noHints is a store that cannot be watched, and noClock one that cannot tell the time.
	noHints, noClock bool
	// burst is whether many jobs are due every five seconds.
	burst bool
}

// A host is a place for one replica at a time.
type host struct {
	name       string
	labels     map[string]string
	maxRunning int
	drain      time.Duration
}

// A definition is a job, with the work that its handler does as its args.
type definition struct {
	spec.Job
	work
}

// work describes a job's runs.
type work struct {
	Version int
	// Longest bounds how long a run takes, and Linger how long it takes to stop.
	Longest, Linger time.Duration
	// Failures is how many runs in ten fail.
	Failures int
	Saves    bool
}

func (d definition) spec() spec.Job {
	d.Args = d.work
	return d.Job
}

var special = map[string]string{"disk": "fast"}

func drawScenario(d dice) scenario {
	s := scenario{pools: map[string]spec.Pool{"pool": {Limit: 1 + d.IntN(2)}}, noHints: d.oneIn(6), noClock: d.oneIn(8)}
	limited := d.oneIn(4)
	for i := range pick(d, 1, 2, 2, 3, 3, 3, 4) {
		h := host{name: string(rune('a' + i)), drain: pick(d, 0, second, 5*second)}
		if i == 0 || d.oneIn(2) {
			h.labels = special
		}
		if limited {
			h.maxRunning = d.IntN(3)
		}
		s.hosts = append(s.hosts, h)
	}
	pooled := d.oneIn(3)
	for i := range 2 + d.IntN(3) {
		job := drawJob(d, fmt.Sprint("job", i))
		if pooled && !d.oneIn(4) {
			job.Pool = "pool"
		}
		s.table = append(s.table, job)
	}
	return s
}

// burstEvery is how many seeds there are to one with a burst. Those are slow.
// It is prime, so that they meet every kind of trouble.
const burstEvery = 29

// addBurst gives a replica so many jobs that are due together that it plans them ahead.
func (s *scenario) addBurst(d dice) {
	const share = 36 // a few above the least that is planned ahead, since some will be running
	s.burst, s.hosts = true, s.hosts[:min(len(s.hosts), 2)]
	for i := range s.hosts {
		s.hosts[i].maxRunning = 0
	}
	for i := range share * len(s.hosts) {
		job := drawJob(d, fmt.Sprint("burst", i))
		job.Schedule, job.Jitter, job.Requires, job.Longest = spec.Schedule{"*/5 * * * * *"}, 0, nil, min(job.Longest, second)
		job.Retry.Backoff = min(job.Retry.Backoff, 200*ms)
		s.table = append(s.table, job)
	}
}

func drawSchedule(d dice) spec.Schedule {
	return spec.Schedule{pick(d, "* * * * * *", "*/2 * * * * *", "*/2 * * * * *", "1/3 * * * * *", "*/5 * * * * *", "@every 7s", "4/15 * * * * *")}
}

func drawJob(d dice, name string) definition {
	job := spec.Job{
		Name: name, Handler: "work", Schedule: drawSchedule(d), Lease: pick(d, second, 2*second, 3*second, 6*second),
		Overlap:  pick(d, spec.OverlapSkip, spec.OverlapSkip, spec.OverlapQueue, spec.OverlapReplace, spec.OverlapAllow),
		Misfire:  pick(d, spec.MisfireRunOnce, spec.MisfireSkip, spec.MisfireRunAll),
		OnLost:   pick(d, spec.OnLostAbandon, spec.OnLostRerun),
		Timeout:  pick(d, 0, 0, 0, second, 4*second),
		Jitter:   pick(d, 0, 0, 0, 700*ms, 3*second),
		Priority: d.IntN(2),
	}
	switch job.Misfire {
	case spec.MisfireSkip:
		job.MisfireAfter = pick(d, second, 5*second)
	case spec.MisfireRunAll:
		job.MaxCatchUp = pick(d, 2, 100)
	}
	if d.oneIn(3) {
		job.Retry = spec.Retry{Attempts: 2 + d.IntN(2), Backoff: pick(d, 200*ms, second, 3*second)}
	}
	if d.oneIn(6) {
		job.Requires = special
	}
	return definition{job, work{
		Longest: pick(d, 0, 0, 50*ms, second, 4*second, 15*second), Linger: pick(d, 0, 0, 100*ms, 4*second),
		Failures: pick(d, 0, 0, 2, 7), Saves: d.oneIn(4),
	}}
}

// revise returns a new version of a job, with other policies, other times or both.
func revise(d dice, old definition, version int) definition {
	revised := drawJob(d, old.Name)
	revised.Version = version
	if d.oneIn(2) {
		revised.Schedule = old.Schedule
	}
	if revised.Pool = old.Pool; d.oneIn(4) {
		revised.Pool = pick(d, "", "pool")
	}
	revised.Paused = d.oneIn(10)
	return revised
}
