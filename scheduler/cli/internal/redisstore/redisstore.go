// Package redisstore opens the stores that are built on Redis, with clients that
// suit locks. It does not contact them.
package redisstore

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/solocron/solocron/locking/driver"
	"github.com/solocron/solocron/locking/redislua"
	"github.com/solocron/solocron/locking/redlock"
	"github.com/solocron/solocron/scheduler/config"
)

// tuning is added to each URL, unless that has the parameter already.
var tuning = map[string]string{
	// A call to a server that hangs must end with its context.
	"context_timeout_enabled": "true",
	// A replica must be back early in driver.HealingWindow. It does its own retrying.
	"dial_timeout":      "1s",
	"dialer_retries":    "1",
	"max_retry_backoff": "50ms",
	// Calls are batched, so few connections are busy at once.
	"pool_size":          "16",
	"pipeline_pool_size": "-1",
	"read_buffer_size":   "16384",
	"write_buffer_size":  "16384",
	"disable_identity":   "true",
}

// Open returns the backend and the function that closes its clients. RedLock
// needs to know the longest lease in use.
func Open(store config.Store, longestLease time.Duration) (driver.Backend, func(), error) {
	secure, err := store.TLS.Load()
	if err != nil {
		return nil, nil, err
	}
	o := &opener{Store: store, tls: secure}
	var backend driver.Backend
	switch store.Type {
	case config.StoreSentinel:
		backend, err = o.sentinel()
	case config.StoreCluster:
		backend, err = o.cluster()
	case config.StoreRedlock:
		backend, err = o.redlock(longestLease)
	default:
		backend, err = o.single()
	}
	if err != nil {
		return nil, nil, err
	}
	return backend, o.close, nil
}

// CheckParameters returns the error that Open would for a URL's parameters. It
// passes over a URL that has a reference left in it.
func CheckParameters(store config.Store) (err error) {
	urls := slices.DeleteFunc(slices.Clone(store.URLs), func(u string) bool { return !strings.Contains(u, "?") || strings.Contains(u, "${") })
	switch store.Type {
	case config.StoreSentinel:
		_, err = parseAll(urls, redis.ParseFailoverURL)
	case config.StoreCluster:
		_, err = parseAll(urls, redis.ParseClusterURL)
	case config.StoreRedis, config.StoreRedlock:
		_, err = parseAll(urls, redis.ParseURL)
	}
	return err
}

type opener struct {
	config.Store
	tls     *tls.Config
	clients []io.Closer
}

func (o *opener) close() {
	for _, client := range o.clients {
		client.Close()
	}
}

func (o *opener) single() (driver.Backend, error) {
	nodes, err := o.nodes()
	if err != nil {
		return nil, err
	}
	return o.scripted(nodes[0]), nil
}

func (o *opener) redlock(longestLease time.Duration) (driver.Backend, error) {
	nodes, err := o.nodes()
	if err != nil {
		return nil, err
	}
	return redlock.Options{LongestLease: longestLease, AllowEviction: o.AllowEviction}.New(nodes...), nil
}

// nodes returns a client for each URL.
func (o *opener) nodes() ([]redis.UniversalClient, error) {
	all, err := parseAll(o.URLs, redis.ParseURL)
	var nodes []redis.UniversalClient
	for _, options := range all {
		o.logIn(&options.Username, &options.Password)
		options.TLSConfig = o.secure(options.TLSConfig)
		options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
		nodes = append(nodes, closedWith(o, redis.NewClient(options)))
	}
	return nodes, err
}

func (o *opener) cluster() (driver.Backend, error) {
	all, err := parseAll(o.URLs, redis.ParseClusterURL)
	if err != nil {
		return nil, err
	}
	options := all[0]
	for _, other := range all[1:] {
		options.Addrs = append(options.Addrs, other.Addrs...)
	}
	o.logIn(&options.Username, &options.Password)
	if options.TLSConfig = o.secure(options.TLSConfig); options.TLSConfig != nil && len(options.Addrs) > 1 {
		options.TLSConfig.ServerName = "" // each node answers to its own name
	}
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return o.scripted(closedWith(o, redis.NewClusterClient(options))), nil
}

// sentinel takes a URL's user and password to be the Sentinel's, as go-redis does.
func (o *opener) sentinel() (driver.Backend, error) {
	all, err := parseAll(o.URLs, redis.ParseFailoverURL)
	if err != nil {
		return nil, err
	}
	options := all[0]
	for _, other := range all[1:] {
		options.SentinelAddrs = append(options.SentinelAddrs, other.SentinelAddrs...)
	}
	slices.Sort(options.SentinelAddrs)
	options.SentinelAddrs = slices.Compact(options.SentinelAddrs) // one vote each
	options.MasterName = o.Master
	o.logIn(&options.Username, &options.Password)
	if options.TLSConfig = o.secure(options.TLSConfig); options.TLSConfig != nil {
		options.TLSConfig.ServerName = "" // each server answers to its own name
	}
	var sentinels []*redis.SentinelClient
	for _, address := range options.SentinelAddrs {
		sentinels = append(sentinels, closedWith(o, redis.NewSentinelClient(witnessOptions(address, options))))
	}
	outlastSilentSentinel(options)
	return o.scripted(closedWith(o, redis.NewFailoverClient(options)), redislua.Sentinels(o.Master, sentinels...)), nil
}

// outlastSilentSentinel works around go-redis, which asks its chosen Sentinel
// for the master within DialTimeout, and does not go on to another if that call
// uses it all up. So a call to one that hangs must fail sooner.
func outlastSilentSentinel(options *redis.FailoverOptions) {
	options.Dialer = redis.NewDialer(&redis.Options{DialTimeout: options.DialTimeout, TLSConfig: options.TLSConfig})
	options.MaxRetries = -1
	options.ReadTimeout = cmp.Or(options.ReadTimeout, 2*time.Second)
	options.DialTimeout += options.ReadTimeout
}

func witnessOptions(address string, group *redis.FailoverOptions) *redis.Options {
	const buffer = 4 << 10
	return &redis.Options{
		Addr: address, Username: group.SentinelUsername, Password: group.SentinelPassword, TLSConfig: group.TLSConfig,
		ContextTimeoutEnabled: true, DialTimeout: group.DialTimeout, DialerRetries: group.DialerRetries,
		MaxRetryBackoff: group.MaxRetryBackoff, PoolSize: group.PoolSize, PipelinePoolSize: -1,
		ReadBufferSize: buffer, WriteBufferSize: buffer, DisableIdentity: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
}

func (o *opener) scripted(client redis.UniversalClient, options ...redislua.Option) driver.Backend {
	options = append(options, redislua.WaitReplicas(o.WaitReplicas))
	if o.AllowEviction {
		options = append(options, redislua.AllowEviction())
	}
	return redislua.New(client, options...)
}

// logIn puts the file's user and password, if it has them, in place of the URL's.
func (o *opener) logIn(username, password *string) {
	*username, *password = cmp.Or(o.Username, *username), cmp.Or(o.Password, *password)
}

// secure adds the file's tls section to what the URL's scheme gave, which may be nil.
func (o *opener) secure(fromURL *tls.Config) *tls.Config {
	settings := cmp.Or(fromURL, o.tls.Clone())
	if o.tls != nil {
		settings.RootCAs, settings.Certificates = o.tls.RootCAs, o.tls.Certificates
	}
	if settings != nil && settings.RootCAs == nil {
		// Reading them takes a while, which should not count against the first dial.
		settings.RootCAs, _ = x509.SystemCertPool() // if it fails, so does the handshake
	}
	return settings
}

func closedWith[C io.Closer](o *opener, client C) C {
	o.clients = append(o.clients, client)
	return client
}

func parseAll[Options any](addresses []string, parse func(string) (*Options, error)) ([]*Options, error) {
	var all []*Options
	for _, address := range addresses {
		u, err := url.Parse(address)
		if err != nil {
			return nil, fmt.Errorf("store.url: %w", errors.Unwrap(err)) // without the URL
		}
		query := u.Query()
		for name, value := range tuning {
			if !query.Has(name) {
				query.Set(name, value)
			}
		}
		u.RawQuery = query.Encode()
		options, err := parse(u.String())
		if err != nil {
			return nil, fmt.Errorf("store.url: %w", err)
		}
		all = append(all, options)
	}
	return all, nil
}
