package testserver

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
)

// A Proxy is a toxiproxy in this process. Its faults apply to open connections
// and new ones, add up, and last until Heal.
type Proxy struct {
	// Addr is where clients connect.
	Addr  string
	proxy *toxiproxy.Proxy
	tb    testing.TB
}

// StartProxy starts a Proxy in front of a TCP address.
func StartProxy(tb testing.TB, upstream string) *Proxy {
	tb.Helper()
	addr := FreeAddr(tb)
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	p := &Proxy{Addr: addr, proxy: toxiproxy.NewProxy(server, addr, addr, upstream), tb: tb}
	must(tb, p.proxy.Start())
	tb.Cleanup(p.Cut)
	return p
}

// Cut closes every connection and refuses new ones.
func (p *Proxy) Cut() { p.proxy.Stop() }

// Blackhole silently discards requests and replies.
func (p *Proxy) Blackhole() {
	p.tb.Helper()
	p.add("timeout", "upstream", 0)
	p.DropReplies()
}

// DropReplies lets requests through and silently discards replies.
func (p *Proxy) DropReplies() {
	p.tb.Helper()
	p.add("timeout", "downstream", 0)
}

// DelayRequests holds each request back.
func (p *Proxy) DelayRequests(delay time.Duration) {
	p.tb.Helper()
	p.add("latency", "upstream", delay)
}

// DelayReplies holds each reply back.
func (p *Proxy) DelayReplies(delay time.Duration) {
	p.tb.Helper()
	p.add("latency", "downstream", delay)
}

func (p *Proxy) add(toxic, stream string, latency time.Duration) {
	p.tb.Helper()
	_, err := p.proxy.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(
		`{"type": %q, "stream": %q, "attributes": {"latency": %d}}`, toxic, stream, latency.Milliseconds())))
	must(p.tb, err)
}

// Heal ends every fault. It delivers what was held back, and closes the
// connections on which anything may have been discarded.
func (p *Proxy) Heal() {
	p.tb.Helper()
	p.proxy.Toxics.ResetToxics(context.Background())
	if !p.proxy.Enabled {
		must(p.tb, p.proxy.Start())
	}
}
