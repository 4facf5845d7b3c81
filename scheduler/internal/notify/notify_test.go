package notify

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/config"
	"github.com/solocron/solocron/scheduler/spec"
)

const hang = 0 // in place of a status: never answer

// A receiver stands in for the network, so that tests can run on fake time. The
// last part of a URL's path scripts its answers, as in "500,429,200", and the
// last of them repeats.
type receiver struct {
	began time.Time
	mu    sync.Mutex
	posts map[string][]post
}

type post struct {
	message
	after time.Duration
	key   string
}

func (r *receiver) RoundTrip(request *http.Request) (*http.Response, error) {
	defer request.Body.Close()
	p := post{after: time.Since(r.began), key: request.Header.Get("Idempotency-Key")}
	if err := json.NewDecoder(request.Body).Decode(&p.message); err != nil {
		return nil, err
	}
	script := strings.TrimPrefix(request.URL.Path, "/")
	answers := strings.Split(script, ",")
	r.mu.Lock()
	status, _ := strconv.Atoi(answers[min(len(r.posts[script]), len(answers)-1)])
	r.posts[script] = append(r.posts[script], p)
	r.mu.Unlock()
	if status == hang {
		<-request.Context().Done()
		return nil, request.Context().Err()
	}
	response := httptest.NewRecorder()
	if status == http.StatusTooManyRequests {
		response.Header().Set("Retry-After", "30")
	}
	response.WriteHeader(status)
	return response.Result(), nil
}

func (r *receiver) got(script string) []post {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.posts[script])
}

func hookFor(script string, on ...config.Event) config.Webhook {
	if on == nil {
		on = []config.Event{config.EventFailed, config.EventRecovered}
	}
	return config.Webhook{URL: "http://127.0.0.1/" + script, On: on}
}

func fileWith(hooks ...config.Webhook) *config.Config {
	return &config.Config{Settings: config.Settings{Namespace: config.DefaultNamespace, Notify: hooks}}
}

func scripted(t *testing.T, hooks ...config.Webhook) (*Notifier, *receiver) {
	r := &receiver{began: time.Now(), posts: map[string][]post{}}
	n := start(fileWith(hooks...), zerolog.Nop(), r)
	t.Cleanup(n.Close)
	return n, r
}

func failed(job string) scheduler.Event {
	return scheduler.Event{Kind: scheduler.RunEnded, Job: job, Status: "failed", Alert: "failed"}
}

func news(posts []post) (all []string) {
	for _, p := range posts {
		for _, a := range p.Alerts {
			all = append(all, a.Job+" "+string(a.Event))
		}
	}
	return all
}

func expect[T comparable](t *testing.T, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAClusterPostsEachChangeOnceToThoseWhoAsk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, r := scripted(t, hookFor("200"), hookFor("204", config.EventRecovered))
		var calls atomic.Int64
		handlers, store := jobs.NewRegistry(), memory.New()
		jobs.RegisterFunc(handlers, "flaky", func(context.Context) error {
			if calls.Add(1) < 5 {
				return errors.New("no")
			}
			return nil
		})
		ctx, stop := context.WithTimeout(t.Context(), 20*time.Second)
		defer stop()
		var running sync.WaitGroup
		for _, id := range []string{"a", "b", "c"} {
			replica, err := scheduler.New(scheduler.Options{
				ID: id, Store: store, Handlers: handlers, Hooks: []func(scheduler.Event){n.Observe},
				Table: spec.Table{Jobs: []spec.Job{{Name: "bill", Schedule: spec.Schedule{"@every 1s"}, Handler: "flaky"}}},
			})
			if err != nil {
				t.Fatal(err)
			}
			running.Go(func() { expect(t, []error{replica.Run(ctx)}, nil) })
		}
		running.Wait()
		expect(t, news(r.got("200")), "bill failed", "bill recovered")
		expect(t, news(r.got("204")), "bill recovered")
	})
}

func TestAPostIsRetriedWithBackoffUnderOneKey(t *testing.T) {
	for script, want := range map[string][]int{
		"500,502,503,408,500,500,500,200": {0, 1, 3, 7, 15, 31, 63, 123},
		"429,200":                         {0, 30},
		"0,200":                           {0, 11},
		"404":                             {0},
	} {
		synctest.Test(t, func(t *testing.T) {
			n, r := scripted(t, hookFor(script))
			n.Observe(failed("bill"))
			time.Sleep(2 * patience)
			var seconds []int
			for _, p := range r.got(script) {
				seconds = append(seconds, int(p.after/time.Second))
				if p.key == "" || p.key != r.got(script)[0].key {
					t.Errorf("%s: a try has the key %q", script, p.key)
				}
			}
			expect(t, seconds, want...)
		})
	}
}

func TestAPostIsGivenUpInTimeAndTheNextSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, r := scripted(t, hookFor("500"))
		n.Observe(failed("first"))
		time.Sleep(patience + 2*pace)
		tries := len(r.got("500"))
		n.Observe(failed("second"))
		posts := r.got("500")[tries:]
		expect(t, news(posts), "second failed")
		if posts[0].Dropped != 1 || !strings.HasSuffix(posts[0].Text, "could not be delivered: 1") {
			t.Errorf("the next post is %+v", posts[0].message)
		}
	})
}

func TestASilentWebhookHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, r := scripted(t, hookFor("0"), hookFor("200"))
		n.Observe(failed("a"))
		time.Sleep(pace)
		n.Observe(failed("b"))
		expect(t, news(r.got("200")), "a failed", "b failed")
	})
}

func TestAFloodIsBoundedPacedOrderedAndCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, r := scripted(t, hookFor("200"))
		var want []string
		for i := range 30_000 {
			n.Observe(failed(strconv.Itoa(i)))
			want = append(want, strconv.Itoa(i)+" failed")
			if i == 0 {
				synctest.Wait()
			}
		}
		time.Sleep(time.Minute)
		posts := r.got("200")
		if got := news(posts); !slices.Equal(got, want[:1+maxWaiting]) {
			t.Errorf("got %d alerts, want the first %d in order", len(got), 1+maxWaiting)
		}
		dropped := 0
		for i, p := range posts {
			if dropped += p.Dropped; p.after != time.Duration(i)*pace || len(p.Alerts) > maxPerPost || strings.Count(p.Text, "\n") > maxLines+1 {
				t.Errorf("post %d came after %v with %d alerts: %s", i, p.after, len(p.Alerts), p.Text)
			}
		}
		expect(t, []int{dropped}, len(want)-1-maxWaiting)
	})
}

func TestCloseFlushesWithoutWaitingOutABackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const script = "500,500,500,500,500,200"
		n, r := scripted(t, hookFor(script))
		n.Observe(failed("a"))
		time.Sleep(16 * time.Second)
		n.Observe(failed("b"))
		n.Close()
		expect(t, news(r.got(script)[5:]), "a failed", "b failed")
	})
}

func TestCloseIsBrief(t *testing.T) {
	for script, want := range map[string]time.Duration{"200": 0, "0": flushTime, "500": flushTime, "429": flushTime} {
		synctest.Test(t, func(t *testing.T) {
			n, r := scripted(t, hookFor(script))
			n.Observe(failed("a"))
			n.Close()
			if took, tries := time.Since(r.began), len(r.got(script)); took != want || tries < 1 || tries > 4 {
				t.Errorf("%s: Close took %v and %d tries; want %v and a few", script, took, tries, want)
			}
		})
	}
}
