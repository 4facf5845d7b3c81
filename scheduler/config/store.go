package config

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/solocron/solocron/internal/lazy"
)

// StoreType is a kind of store.
type StoreType string

// The kinds of store.
const (
	StoreRedis    StoreType = "redis"
	StoreSentinel StoreType = "sentinel"
	StoreCluster  StoreType = "cluster"
	StoreRedlock  StoreType = "redlock"
	StoreEtcd     StoreType = "etcd"
)

var storeTypes = []StoreType{StoreRedis, StoreSentinel, StoreCluster, StoreRedlock, StoreEtcd}

const maxStoreURLs = 100

// Store is the `store` section.
type Store struct {
	// Type is redis (the default), sentinel, cluster, redlock or etcd.
	Type StoreType `yaml:"type" json:"type,omitempty"`
	// URLs names the servers: one for redis, and a list for the other types. A bare
	// host:port is given its scheme.
	URLs []string `yaml:"url" json:"url"`
	// Master is the name under which the Sentinels know the master.
	Master string `yaml:"master" json:"master,omitempty"`
	// Username is the user to log in as.
	Username string `yaml:"username" json:"username,omitempty"`
	// Password is that user's password.
	Password string `yaml:"password" json:"password,omitempty"`
	// TLS, if present, turns on TLS, as a rediss:// or https:// URL does.
	TLS *TLS `yaml:"tls" json:"tls,omitempty"`
	// WaitReplicas is how many Redis replicas must have a claim before its run starts.
	WaitReplicas int `yaml:"wait_replicas" json:"wait_replicas,omitempty"`
	// AllowEviction accepts a Redis that may evict any key, locks included.
	AllowEviction bool `yaml:"allow_eviction" json:"allow_eviction,omitempty"`
}

// TLS names PEM files. Relative paths start from the file's folder.
type TLS struct {
	// CA is the authorities to trust, in place of the system's.
	CA string `yaml:"ca" json:"ca,omitempty"`
	// Cert is the client's certificate.
	Cert string `yaml:"cert" json:"cert,omitempty"`
	// Key is that certificate's private key.
	Key string `yaml:"key" json:"key,omitempty"`
}

// Load reads the files. A nil TLS gives nil.
func (t *TLS) Load() (*tls.Config, error) {
	if t == nil {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.CA != "" {
		authorities, err := os.ReadFile(t.CA)
		if err != nil {
			return nil, fmt.Errorf("store.tls.ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("store.tls.ca: %s has no certificate in it; give a PEM file", t.CA)
		}
	}
	if t.Cert != "" {
		certificate, err := tls.LoadX509KeyPair(t.Cert, t.Key)
		if err != nil {
			return nil, fmt.Errorf("store.tls.cert and key: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

func (r *reader) checkStore(c *checker, s *Store) {
	if c.root.Get("store").Empty() {
		if !r.opts.StoreOptional {
			c.failf("store", "is missing, and replicas need one to share; add store: {url: redis://127.0.0.1:6379/0}, or try the file with `scheduler dev`")
		}
		return
	}
	r.checkTLS(c, s.TLS)
	if !checkChoice(c, "store.type", s.Type, storeTypes) {
		return
	}
	checkURLCount(c, s)
	checkURLs(c, s)
	switch {
	case s.Type == StoreSentinel && s.Master == "":
		c.failf("store.master", "is missing; give the name under which the Sentinels know the master")
	case s.Type != StoreSentinel && s.Master != "":
		c.failf("store.master", "is only for Sentinel; set type: sentinel, or remove it")
	}
	switch {
	case s.WaitReplicas < 0:
		c.failf("store.wait_replicas", "%d is out of range; use 0 or more", s.WaitReplicas)
	case s.WaitReplicas > 0 && (s.Type == StoreRedlock || s.Type == StoreEtcd):
		c.failf("store.wait_replicas", "means nothing to %s, which always waits for a majority; remove it", s.Type)
	}
}

func (r *reader) checkTLS(c *checker, t *TLS) {
	if t == nil {
		return
	}
	if (t.Cert == "") != (t.Key == "") {
		c.failf("store.tls", "has only one of cert and key; give both or neither")
	}
	for key, path := range map[string]*string{"ca": &t.CA, "cert": &t.Cert, "key": &t.Key} {
		if strings.Contains(*path, "-----BEGIN") {
			c.failf("store.tls."+key, "holds PEM text; give the path of the file")
		}
		*path = r.resolve(*path)
	}
}

func checkURLCount(c *checker, s *Store) {
	switch n := len(s.URLs); {
	case n == 0:
		c.failf("store.url", "is missing; give one such as redis://127.0.0.1:6379/0")
	case n > maxStoreURLs:
		c.failf("store.url", "has %d addresses; the limit is %d", n, maxStoreURLs)
		s.URLs = nil
	case n > 1 && s.Type == StoreRedis:
		c.failf("store.url", "has %d addresses, and type redis takes one; set type to sentinel, cluster or redlock", n)
	case n < 3 && s.Type == StoreRedlock:
		c.warnf("store.url", "has fewer than 3 nodes, so redlock stops when any one fails; use 3 or 5")
	}
}

// checkURLs never shows a URL, which may have a password in it.
func checkURLs(c *checker, s *Store) {
	var servers []string
	for i := range s.URLs {
		key := "store.url"
		if len(c.root.Nearest("store", "url").Items) > 0 {
			key += "." + strconv.Itoa(i)
		}
		s.URLs[i] = s.withScheme(strings.TrimSpace(s.URLs[i]))
		u, err := s.parseURL(s.URLs[i])
		if err != nil {
			c.failf(key, "%v", err)
			continue
		}
		if s.Type == StoreSentinel {
			s.Master = cmp.Or(s.Master, u.Query().Get("master_name"))
		}
		if s.Type == StoreRedlock && slices.Contains(servers, server(u)) {
			c.failf(key, "is the same server as an earlier one, which would get two votes; give each node once")
		}
		servers = append(servers, server(u))
	}
}

func (s *Store) withScheme(address string) string {
	switch {
	case address == "" || strings.Contains(address, "://"):
		return address
	case s.Type != StoreEtcd:
		return "redis://" + address
	case s.TLS != nil:
		return "https://" + address
	default:
		return "http://" + address
	}
}

var databasePath = lazy.Regexp(`^/?[0-9]{0,9}/?$`)

func (s *Store) parseURL(address string) (*url.URL, error) {
	schemes, example := []string{"redis", "rediss", "unix"}, "redis://host:6379/0"
	if s.Type == StoreEtcd {
		schemes, example = []string{"http", "https", "unix"}, "http://host:2379"
	}
	u, err := url.Parse(address)
	switch {
	case address == "":
		return nil, fmt.Errorf("is empty; write it as in %s", example)
	case strings.Count(address, "://") > 1 || err == nil && strings.Contains(u.Host, ","):
		return nil, errors.New("has several addresses in one value; write them as a list")
	case err != nil || u.Fragment != "" || u.Port() != "" && !isPort(u.Port()):
		return nil, fmt.Errorf("is not a URL; write it as in %s, and put a password with signs in it under store.password", example)
	case !slices.Contains(schemes, u.Scheme):
		return nil, fmt.Errorf("has the wrong scheme for type %s; start it with %s://, %s:// or %s://", s.Type, schemes[0], schemes[1], schemes[2])
	case u.Scheme == "unix":
	case u.Host == "":
		return nil, fmt.Errorf("has no host; write it as in %s", example)
	case !databasePath().MatchString(u.Path):
		return nil, fmt.Errorf("has a path that is not a database number; write it as in %s", example)
	case s.Type == StoreCluster && strings.Trim(u.Path, "/0") != "":
		return nil, errors.New("names a database, and a cluster has only database 0; remove it")
	}
	return u, nil
}

// server is the same for URLs that plainly name one Redis, whatever their databases.
func server(u *url.URL) string {
	if u.Scheme == "unix" {
		return u.Path
	}
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	if host == "localhost" || host == "::1" || host == "" {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, cmp.Or(u.Port(), "6379"))
}
