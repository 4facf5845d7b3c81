package dashboard_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/admin"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/spec"
)

const token = "s3cret+/="

// A cluster is two replicas on one store, and their admin pages.
type cluster struct {
	t testing.TB
	client.Operator
	url string
	// down makes a proxy fail every request.
	down atomic.Bool
}

// manual returns a job that runs only when it is told to.
func manual(name, handler string) spec.Job {
	return spec.Job{Name: name, Handler: handler, Schedule: spec.Schedule{"@manual"}}
}

func handlers(t testing.TB) *jobs.Registry {
	registry := jobs.NewRegistry()
	jobs.Register(registry, "succeed", func(_ context.Context, run *jobs.Run, _ struct{}) error {
		_, err := fmt.Fprintf(run.Output(), "%sfinished %s", strings.Repeat("working\n", 60), run.Job)
		return err
	})
	jobs.Register(registry, "fail", func(_ context.Context, run *jobs.Run, _ struct{}) error {
		fmt.Fprintf(run.Output(), "trying %s", run.Job)
		return errors.New("no luck with " + run.Job)
	})
	jobs.RegisterFunc(registry, "wait", func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	})
	jobs.RegisterFunc(registry, "hang", func(context.Context) error {
		<-t.Context().Done()
		return nil
	})
	return registry
}

func startCluster(t testing.TB, table ...spec.Job) *cluster {
	t.Helper()
	store := memory.New()
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for _, id := range []string{"east", "west"} {
		replica, err := scheduler.New(scheduler.Options{
			Store: store, Handlers: handlers(t), Table: spec.Table{Jobs: table},
			ID: id, Labels: map[string]string{"zone": id}, Drain: time.Millisecond,
		})
		if err != nil {
			t.Fatal(err)
		}
		running.Go(func() {
			if err := replica.Run(t.Context()); err != nil {
				t.Error(err)
			}
		})
		eventually(t, id+" joins", replica.Ready)
	}
	c := &cluster{t: t, Operator: client.New(store, client.Options{})}
	c.url = c.serve("", admin.Options{Token: token})
	return c
}

// serve returns the URL of new admin pages, on a server that has nothing else.
func (c *cluster) serve(prefix string, options admin.Options) string {
	options.Client = c.Operator
	pages := http.StripPrefix(prefix, admin.Handler(options))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c.down.Load() {
			http.Error(w, "no backend", http.StatusBadGateway)
			return
		}
		pages.ServeHTTP(w, r)
	}))
	c.t.Cleanup(server.Close)
	return server.URL + prefix
}

// open signs in by link, and goes on to a page.
func (c *cluster) open(fragment string, expectedInConsole ...string) tab {
	c.t.Helper()
	page := openTab(c.t, c.url+"/#token="+token, expectedInConsole...)
	page.see(".tile", "Replicas")
	page.visit(fragment)
	return page
}

// start triggers a job, and returns the ID of the run.
func (c *cluster) start(job string) string {
	c.t.Helper()
	ack, err := c.Trigger(c.t.Context(), job)
	if err != nil {
		c.t.Fatal(err)
	}
	return ack.RunID
}

// finish runs each job once, in order.
func (c *cluster) finish(names ...string) {
	c.t.Helper()
	for _, job := range names {
		if _, err := client.Await(c.t.Context(), c, job, c.start(job)); err != nil {
			c.t.Fatal(err)
		}
	}
}

func (c *cluster) job(name string) client.Detail {
	c.t.Helper()
	detail, err := c.Describe(c.t.Context(), name)
	if err != nil {
		c.t.Fatal(err)
	}
	return detail
}

func eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}
