package dashboard_test

import (
	"context"
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/spec"
)

// overviewAfterALongRun is of a run that began 70 minutes ago and took 40.
func overviewAfterALongRun(t *testing.T) (overview client.Overview) {
	synctest.Test(t, func(t *testing.T) {
		store, registry := memory.New(), jobs.NewRegistry()
		jobs.RegisterFunc(registry, "long", func(context.Context) error {
			time.Sleep(40 * time.Minute)
			return nil
		})
		job := spec.Job{Name: "export", Handler: "long", Schedule: spec.Schedule{"1 0 * * *"}}
		replica, err := scheduler.New(scheduler.Options{Store: store, Handlers: registry, Table: spec.Table{Jobs: []spec.Job{job}}})
		if err != nil {
			t.Fatal(err)
		}
		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan error)
		go func() { stopped <- replica.Run(ctx) }()
		time.Sleep(71 * time.Minute)
		overview, err = client.New(store, client.Options{}).Overview(ctx)
		stop()
		if runErr := <-stopped; err != nil || runErr != nil {
			t.Fatal(err, runErr)
		}
	})
	return overview
}

func TestARunFromBeforeTheTimelineEndsWhereItDid(t *testing.T) {
	t.Parallel()
	overview, err := json.Marshal(overviewAfterALongRun(t))
	if err != nil {
		t.Fatal(err)
	}
	page := startCluster(t).open("/overview")
	page.run(`Promise.all([import("./lib/dom.js"), import("./ui/timeline.js")]).then(([{patch}, {timeline}]) =>
		patch(document.body.appendChild(document.createElement("div")), timeline(JSON.parse(%s))))`, string(overview))
	// It ended 30 minutes into the 120.
	page.until(`Math.round(parseFloat($("rect.good")?.getAttribute("width"))) === 25`)
}
