package cli

import (
	"context"
	"errors"
	stdlog "log"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/admin"
	"github.com/solocron/solocron/scheduler/metrics"
)

// lastRequests is how long requests may go on once the replicas have stopped.
const lastRequests = time.Second

// adminServer adds the metrics' hook, so it comes before the replicas.
func (s *service) adminServer() (*http.Server, error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	observer, err := metrics.New(registry)
	if err != nil {
		return nil, err
	}
	s.hooks = append(s.hooks, observer.Observe)
	server := admin.NewServer(s.port.Addr().String(), admin.Handler(admin.Options{
		Client:  s.app.newClient(s.store, s.file, nil),
		Token:   s.file.Admin.Token,
		Metrics: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		Ready: func() bool {
			return !slices.ContainsFunc(s.replicas, func(replica *scheduler.Scheduler) bool { return !replica.Ready() })
		},
	}))
	server.ErrorLog = stdlog.New(s.log.With().Str("level", "warn").Logger(), "", 0)
	return server, nil
}

// serve answers on the port until the service is closed, and so through a drain.
func (s *service) serve(server *http.Server) {
	s.log.Info().Str("address", server.Addr).Bool("api", s.file.Admin.Token != "").Msg("the admin port is open")
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Serve(s.port); !errors.Is(err, http.ErrServerClosed) {
			s.log.Error().Err(err).Msg("the admin port has failed; jobs go on")
		}
	}()
	s.onClose(func() {
		ctx, cancel := context.WithTimeout(context.Background(), lastRequests)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			server.Close()
		}
		<-done
	})
}
