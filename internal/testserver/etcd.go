package testserver

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// EtcdBinaryVariable names the environment variable that replaces etcd with another build.
const EtcdBinaryVariable = "SOLOCRON_TEST_ETCD"

// EtcdConfig describes an etcd cluster. The zero value is one open member.
type EtcdConfig struct {
	Members int
	// Certs makes the members speak only TLS to clients.
	Certs *Certs
	// Username turns authentication on, and adds a user who may read and write
	// only the keys under Prefix.
	Username, Password, Prefix string
	// Flags are added to each member's command line.
	Flags []string
}

// An Etcd is a cluster of etcd processes. It is driven over HTTP, so that this
// package does not link etcd's client.
type Etcd struct {
	EtcdConfig
	Nodes []*EtcdNode

	tb   testing.TB
	http *http.Client
}

// An EtcdNode is one member of an Etcd.
type EtcdNode struct {
	*process
	// Addr is the host and port for clients, and URL adds the scheme. They stay
	// the same through restarts.
	Addr, URL string

	cluster    *Etcd
	dataDir    string
	metricsURL string
}

// StartEtcd starts an empty cluster with etcd's default timing, in which the
// shortest lease is 2 s, and waits until it has a leader.
func StartEtcd(tb testing.TB, config EtcdConfig) *Etcd {
	tb.Helper()
	e := &Etcd{EtcdConfig: config, tb: tb}
	e.http = &http.Client{Transport: &http.Transport{TLSClientConfig: e.TLS(), DisableKeepAlives: true}}
	peers := make([]string, max(config.Members, 1))
	for i := range peers {
		peers[i] = fmt.Sprintf("member%d=http://%s", i, FreeAddr(tb))
	}
	for _, peer := range peers {
		node := e.newNode(peer, peers)
		e.Nodes = append(e.Nodes, node)
		node.Restart()
	}
	e.AwaitQuorum()
	if config.Username != "" {
		e.addUser()
	}
	return e
}

func (e *Etcd) newNode(peer string, peers []string) *EtcdNode {
	dir := e.tb.TempDir()
	n := &EtcdNode{cluster: e, Addr: FreeAddr(e.tb), dataDir: filepath.Join(dir, "data"), metricsURL: "http://" + FreeAddr(e.tb)}
	n.URL = "http://" + n.Addr
	command := []string{cmp.Or(os.Getenv(EtcdBinaryVariable), "etcd")}
	if e.Certs != nil {
		n.URL = "https://" + n.Addr
		command = append(command, "--cert-file="+e.Certs.CertFile, "--key-file="+e.Certs.KeyFile)
	}
	name, peerURL, _ := strings.Cut(peer, "=")
	n.process = newProcess(e.tb, dir, slices.Concat(command, []string{
		"--name=" + name, "--data-dir=" + n.dataDir, "--initial-cluster=" + strings.Join(peers, ","),
		"--listen-client-urls=" + n.URL, "--advertise-client-urls=" + n.URL,
		"--listen-peer-urls=" + peerURL, "--initial-advertise-peer-urls=" + peerURL,
		"--listen-metrics-urls=" + n.metricsURL, "--logger=zap", "--bcrypt-cost=4", "--pre-vote",
	}, e.Flags)...)
	return n
}

// URLs returns the members' client URLs.
func (e *Etcd) URLs() []string {
	urls := make([]string, len(e.Nodes))
	for i, node := range e.Nodes {
		urls[i] = node.URL
	}
	return urls
}

// TLS returns a client's TLS settings, or nil if the cluster has no Certs.
func (e *Etcd) TLS() *tls.Config {
	if e.Certs == nil {
		return nil
	}
	return e.Certs.ClientConfig()
}

// Leader waits until exactly one member that answers says that it leads, and returns it.
func (e *Etcd) Leader() *EtcdNode {
	e.tb.Helper()
	var leaders []*EtcdNode
	Await(e.tb, "an etcd leader", func() error {
		leaders = slices.DeleteFunc(slices.Clone(e.Nodes), func(n *EtcdNode) bool {
			metrics, err := n.metrics()
			return err != nil || !bytes.Contains(metrics, []byte("\netcd_server_is_leader 1\n"))
		})
		if len(leaders) != 1 {
			return fmt.Errorf("%d members lead", len(leaders))
		}
		return nil
	})
	return leaders[0]
}

// Followers returns the members other than the Leader, whether they are up or not.
func (e *Etcd) Followers() []*EtcdNode {
	e.tb.Helper()
	leader := e.Leader()
	return slices.DeleteFunc(slices.Clone(e.Nodes), func(n *EtcdNode) bool { return n == leader })
}

// AwaitQuorum waits until every member that is up serves clients and has a
// leader. None may be frozen.
func (e *Etcd) AwaitQuorum() {
	e.tb.Helper()
	for _, node := range e.Nodes {
		if node.running != nil {
			Await(e.tb, "a quorum at "+node.URL, func() error { return node.post("maintenance/alarm", struct{}{}) })
		}
	}
}

func (e *Etcd) addUser() {
	e.tb.Helper()
	type permission struct {
		Type string `json:"permType"`
		From []byte `json:"key"`
		To   []byte `json:"range_end"`
	}
	type request struct {
		Name       string      `json:"name,omitempty"`
		Password   string      `json:"password,omitempty"`
		User       string      `json:"user,omitempty"`
		Role       string      `json:"role,omitempty"`
		Permission *permission `json:"perm,omitempty"`
	}
	post := func(path string, body request) { must(e.tb, e.Nodes[0].post("auth/"+path, body)) }
	for name, password := range map[string]string{"root": ownPassword, e.Username: e.Password} {
		post("user/add", request{Name: name, Password: password})
		post("role/add", request{Name: name})
		post("user/grant", request{User: name, Role: name})
	}
	end := []byte(e.Prefix)
	end[len(end)-1]++
	post("role/grant", request{Name: e.Username, Permission: &permission{"READWRITE", []byte(e.Prefix), end}})
	post("enable", request{})
	for _, node := range e.Nodes {
		Await(e.tb, "authentication at "+node.URL, func() error {
			return node.post("auth/authenticate", request{Name: e.Username, Password: e.Password})
		})
	}
}

// An EtcdSnapshot is a copy of every member's data directory.
type EtcdSnapshot []fs.FS

// Snapshot stops the cluster, copies its data and starts it again.
func (e *Etcd) Snapshot() EtcdSnapshot {
	e.tb.Helper()
	snapshot := make(EtcdSnapshot, len(e.Nodes))
	e.whileDown(func(i int, node *EtcdNode) {
		dir := e.tb.TempDir()
		must(e.tb, os.CopyFS(dir, os.DirFS(node.dataDir)))
		snapshot[i] = os.DirFS(dir)
	})
	return snapshot
}

// RestartFrom stops the cluster and starts it with a snapshot's data, so that
// its revision goes backwards. From a nil snapshot it starts empty, with no user.
func (e *Etcd) RestartFrom(snapshot EtcdSnapshot) {
	e.tb.Helper()
	e.whileDown(func(i int, node *EtcdNode) {
		must(e.tb, os.RemoveAll(node.dataDir))
		if snapshot != nil {
			must(e.tb, os.Mkdir(node.dataDir, 0o700))
			must(e.tb, os.CopyFS(node.dataDir, snapshot[i]))
		}
	})
}

func (e *Etcd) whileDown(change func(int, *EtcdNode)) {
	for _, node := range e.Nodes {
		node.Kill()
	}
	for i, node := range e.Nodes {
		change(i, node)
	}
	for _, node := range e.Nodes {
		node.Restart()
	}
	e.AwaitQuorum()
}

// Restart kills the member if it is up, and starts it with its data. It does
// not wait for a quorum, which may need other members: see [Etcd.AwaitQuorum].
func (n *EtcdNode) Restart() {
	n.tb.Helper()
	n.Kill()
	n.start(func() error {
		_, err := n.metrics()
		return err
	})
}

func (n *EtcdNode) metrics() ([]byte, error) {
	if n.running == nil {
		return nil, errors.New("the member is down")
	}
	impatient := *n.cluster.http // the member may be frozen
	impatient.Timeout = time.Second
	return bodyOf(impatient.Get(n.metricsURL + "/metrics"))
}

func (n *EtcdNode) post(path string, request any) error {
	body, err := json.Marshal(request)
	must(n.tb, err)
	client := *n.cluster.http
	client.Timeout = patience / 4
	_, err = bodyOf(client.Post(n.URL+"/v3/"+path, "application/json", bytes.NewReader(body)))
	return err
}

func bodyOf(response *http.Response, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s: %s", response.Request.URL, response.Status, body)
	}
	return body, err
}
