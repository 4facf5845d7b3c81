package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/solocron/solocron/bench/internal/trace"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/schedule"
)

var readings = []struct {
	what string
	request
}{
	{"list", request{[]string{"list"}, func(ctx context.Context, o client.Operator) error {
		return errorOf(o.Jobs(ctx, client.JobQuery{}))
	}}},
	{"describe one job", request{[]string{"describe", trace.Name(0)}, func(ctx context.Context, o client.Operator) error {
		return errorOf(o.Describe(ctx, trace.Name(0)))
	}}},
	{"runs of one job", request{[]string{"runs", trace.Name(0)}, func(ctx context.Context, o client.Operator) error {
		return errorOf(o.Runs(ctx, client.RunQuery{Job: trace.Name(0)}))
	}}},
	{"last 100 runs of all", request{[]string{"runs", "--limit", "100"}, func(ctx context.Context, o client.Operator) error {
		return errorOf(o.Runs(ctx, client.RunQuery{Limit: 100}))
	}}},
	{"the dashboard's overview", request{nil, func(ctx context.Context, o client.Operator) error { return errorOf(o.Overview(ctx)) }}},
}

// reads looks at jobs that have each run once.
func reads(f *fleet, size int) (timings []timing) {
	f.burst("", size, "handler: probe")
	for _, reading := range readings {
		for _, way := range f.ways() {
			if way.operator != nil || reading.args != nil {
				timings = append(timings, timing{reading.what, way.name, typical(func() { f.send(way, reading.request) })})
			}
		}
	}
	return append(timings, timing{"scrape", "/metrics", typical(func() { must(f.tb, get("http://"+f.admins[0]+"/metrics")) })})
}

func importCrontab(f *fleet, size int) []timing {
	var crontab strings.Builder
	for line := range size {
		fmt.Fprintf(&crontab, "%d %d * * %d /usr/local/bin/report --customer %d\n", line%60, line%24, line%7, line)
	}
	path := f.write("crontab", crontab.String())
	return []timing{{"import a crontab", viaCommand, typical(func() { f.call("import", path, "--timezone", "UTC") })}}
}

func explain(f *fleet, size int) (timings []timing) {
	const zone = "Europe/Berlin"
	location, err := schedule.LoadZone(zone)
	must(f.tb, err)
	for _, expr := range []string{"30 2 29 2 *", "0 30 2 ? 3 SUN#5"} {
		what := "explain `" + expr + "`"
		timings = append(timings, timing{what, viaGo, typical(func() {
			timetable, err := schedule.Parse([]string{expr}, schedule.Options{Zone: location})
			must(f.tb, err)
			at := time.Now()
			for range size {
				if at = timetable.Next(at); at.IsZero() {
					f.tb.Fatalf("%q fires fewer than %d times", expr, size)
				}
			}
		})}, timing{what, viaCommand, typical(func() { f.call("explain", expr, "--timezone", zone, "--count", strconv.Itoa(size)) })})
	}
	return timings
}
