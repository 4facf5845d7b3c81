package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/solocron/solocron/bench/internal/workload"
)

const (
	solocron = "solocron"
	recipe   = "recipe" // robfig/cron and one SET NX per firing
	gocron   = "gocron" // with a redsync lock
)

type firingScenario struct {
	label
	load   workload.Workload
	rivals []string
	// replicas is 3, and store one Redis, unless they are set.
	replicas int
	store    func(testing.TB) store
	// policies are dealt out to solocron's jobs. The rivals have none.
	policies []string
	// climb raises the number of jobs for as long as solocron keeps up.
	climb bool
}

func eachSecond(jobs int) workload.Workload {
	return workload.Workload{Jobs: jobs, Period: time.Second}
}

var bothRivals = []string{recipe, gocron}

var firingScenarios = []firingScenario{
	{label: label{"1k", "1,000 a second"}, load: eachSecond(1000), rivals: bothRivals},
	{label: label{"10k", "10,000 a second"}, load: eachSecond(10_000), rivals: bothRivals},
	{label: label{"ten-replicas", "1,000 a second, 10 replicas"}, load: eachSecond(1000), rivals: bothRivals, replicas: 10},
	{
		label: label{"lasting", "1,000 a second, lasting 500 ms"}, rivals: bothRivals,
		load: workload.Workload{Jobs: 1000, Period: time.Second, Lasts: 500 * time.Millisecond},
	},
	{
		label: label{"spread-second", "1,000 spread over the second"}, rivals: bothRivals,
		load: workload.Workload{Jobs: 1000, Period: time.Second, Slots: 1000},
	},
	{
		label: label{"spread-minute", "6,000 spread over the minute"}, rivals: bothRivals,
		load: workload.Workload{Jobs: 6000, Period: time.Minute, Slots: 60},
	},
	{
		label: label{"mixed", "1,000 a second, mixed policies"}, load: eachSecond(1000), rivals: []string{recipe},
		policies: []string{
			"overlap: queue", "overlap: replace", "overlap: allow, timeout: 1m", "misfire: skip, priority: 1",
			"misfire: run_all, on_lost: rerun", "retry: {attempts: 3}, timeout: 10s", "lease: 5s, timezone: Europe/Berlin",
		},
	},
	{label: label{"sentinel", "1,000 a second, Sentinel"}, load: eachSecond(1000), store: sentinel},
	{label: label{"cluster", "1,000 a second, Cluster"}, load: eachSecond(1000), store: redisCluster},
	{label: label{"redlock", "1,000 a second, RedLock on 5"}, load: eachSecond(1000), store: fiveNodes},
	{label: label{"etcd", "500 a second, etcd on 3"}, load: eachSecond(500), store: etcdCluster},
	{label: label{"distant", "1,000 a second, Redis 5 ms away"}, load: eachSecond(1000), store: distantRedis},
	{label: label{"50k", "50,000 a second"}, load: eachSecond(50_000)},
	{label: label{name: "ceiling"}, load: eachSecond(50_000), climb: true},
}

const (
	// A large table takes longer to settle once its first run has started.
	warmUp, warmUpPerJob = 2 * time.Second, 40 * time.Microsecond
	// grace is how long after the window a firing may start and not count as missed.
	grace = 1500 * time.Millisecond
	// lull is how long before a burst CPU is read, so that a window has whole bursts.
	lull = 100 * time.Millisecond
)

// A comparison is solocron and the recipe on one scenario.
type comparison struct {
	title        string
	ours, theirs score
}

func (b *bench) firings(scenarios []firingScenario) {
	b.table("Lateness is from the due time to the handler's first line. CPU is per firing that ran, of all servers and of all replicas. "+
		"RSS is the largest replica's. The busiest replica's runs are given against an even share.",
		"Scenario", "Scheduler", "Firings", "Extra runs", "Missed", "p50 ms", "p99 ms", "Store µs", "Replicas µs", "RSS MiB", "Busiest")
	var comparisons []comparison
	ceiling := ""
	for _, s := range scenarios {
		if s.climb {
			ceiling = b.climb(s)
		} else if scores := b.contest(s); scores[solocron].firings > 0 && scores[recipe].firings > 0 {
			comparisons = append(comparisons, comparison{s.title, scores[solocron], scores[recipe]})
		}
	}
	fmt.Fprint(b.out, ceiling)
	if len(comparisons) == 0 {
		return
	}
	b.table("The recipe's figure divided by solocron's. Above 1, solocron is ahead.", "Scenario", "p50", "p99", "Store CPU", "Replica CPU", "RSS")
	for _, c := range comparisons {
		b.row(c.title, ratio(c.theirs.p50, c.ours.p50), ratio(c.theirs.p99, c.ours.p99), ratio(c.theirs.cost.store, c.ours.cost.store),
			ratio(c.theirs.cost.replicas, c.ours.cost.replicas), ratio(c.theirs.rss, c.ours.rss))
	}
	if b.chart != "" {
		b.attempt("the chart", func(tb testing.TB) { must(tb, os.WriteFile(b.chart, chart(comparisons), 0o644)) })
	}
}

// contest prints and returns the score of each contestant. They take turns, so that noise hits all alike.
func (b *bench) contest(s firingScenario) map[string]score {
	s.replicas = cmp.Or(s.replicas, 3)
	contestants, repeats := append([]string{solocron}, s.rivals...), map[string][]score{}
	for range b.repeats {
		for _, who := range contestants {
			b.attempt(s.title+": "+who, func(tb testing.TB) { repeats[who] = append(repeats[who], b.fire(tb, s, who)) })
		}
	}
	scores := map[string]score{}
	for _, who := range contestants {
		if len(repeats[who]) == 0 {
			continue
		}
		r := overall(repeats[who])
		if r.busiest == 0 { // nothing ran, so there is nothing to time or compare
			b.row(s.title, who, count(r.firings), count(r.extra), count(r.missed), "-", "-", "-", "-", mebibytes(r.rss), "-")
			continue
		}
		scores[who] = r
		b.row(s.title, who, count(r.firings), count(r.extra), count(r.missed), millis(r.p50), millis(r.p99),
			micros(r.cost.store), micros(r.cost.replicas), mebibytes(r.rss), ratio(r.busiest, 1/float64(s.replicas)))
	}
	return scores
}

// climb raises the load in steps until solocron falls behind, and says where that was.
func (b *bench) climb(s firingScenario) (verdict string) {
	const step, mostJobs = 10_000, 250_000
	verdict = fmt.Sprintf("\nThe ceiling is below %s firings a second.\n", count(s.load.Jobs+step))
	for s.load.Jobs += step; s.load.Jobs <= mostJobs; s.load.Jobs += step {
		s.title = count(s.load.Jobs) + " a second"
		if r := b.contest(s)[solocron]; r.firings == 0 || r.missed+r.extra > 0 || r.p99 >= s.load.Period {
			break
		}
		verdict = fmt.Sprintf("\nThe most that held, with none missed and p99 under a second, is %s.\n", s.title)
	}
	return verdict
}

// fire runs one contestant on a fresh store.
func (b *bench) fire(tb testing.TB, s firingScenario, who string) score {
	if s.store == nil {
		s.store = oneRedis
	}
	f := b.newFleet(tb, s.store)
	if who == solocron {
		f.configure("", jobList(s.load.Jobs, s.keys))
		f.startSolocron(s.replicas)
	} else {
		load, err := json.Marshal(s.load)
		must(tb, err)
		for range s.replicas {
			f.start(exec.Command(filepath.Join(b.programs, "rival"), who, f.store.addrs[0], string(load)))
		}
	}
	f.awaitEveryReplica()
	from := time.Now().Add(warmUp + time.Duration(s.load.Jobs)*warmUpPerJob).Round(time.Second)
	to := from.Add(b.window)
	time.Sleep(time.Until(from) - lull)
	spent, rss := f.costOf(b.window), f.replicas.rss(tb)
	time.Sleep(time.Until(to) + grace)

	result := judge(s.load, f.starts(), from, to)
	ran := time.Duration(max(result.firings-result.missed, 1))
	result.cost, result.rss = cost{spent.store / ran, spent.replicas / ran}, rss
	return result
}

// keys returns a job of the workload as solocron's file has it.
func (s firingScenario) keys(job int) string {
	keys := fmt.Sprintf("handler: probe, args: {lasts: %s}, schedule: ", s.load.Lasts)
	if expr := s.load.Cron(job); expr != "" {
		keys += "'" + expr + "'"
	} else {
		start := s.load.Latest(job, time.Unix(1e9, 0).UTC())
		keys += fmt.Sprintf("'@every %s', start: '%s'", s.load.Period, start.Format(time.RFC3339Nano))
	}
	if len(s.policies) > 0 {
		keys += ", " + s.policies[job%len(s.policies)]
	}
	return keys
}
