package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"syscall"
	"time"

	"github.com/solocron/solocron/internal/testserver"
	"github.com/solocron/solocron/scheduler/admin"
	"github.com/solocron/solocron/scheduler/client"
)

// lead returns how long replicas need to take on so many jobs, with room to spare.
// It goes by how fast the machine validates them, and so must come before serve.
func (f *fleet) lead(jobs int) time.Duration {
	f.configure("", jobList(jobs, notDue))
	return time.Second + 10*timeOf(func() { f.call("validate") })
}

func same(keys string) func(int) string { return func(int) string { return keys } }

// serve starts three replicas with their admin ports open, and waits until they are ready.
func (f *fleet) serve(sections, jobs string) {
	f.configure(adminSection+sections, jobs)
	f.startSolocron(3)
	for _, addr := range f.admins {
		testserver.Await(f.tb, "a replica to be ready", func() error { return get("http://" + addr + "/readyz") })
	}
}

// reconfigure has the replicas of serve load another file.
func (f *fleet) reconfigure(sections, jobs string) {
	f.configure(adminSection+sections, jobs)
	for _, pid := range f.replicas {
		must(f.tb, syscall.Kill(pid, syscall.SIGHUP))
	}
}

// get reads a page to its end.
func get(url string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// A way is an interface that operators call. The command line has no Operator.
type way struct {
	name     string
	operator client.Operator
}

const (
	viaGo      = "Go"
	viaHTTP    = "HTTP"
	viaCommand = "command line"
	viaFile    = "file"
)

func (f *fleet) goClient() client.Operator {
	return client.New(backendOf(f.tb, f.store), client.Options{})
}

func (f *fleet) ways() []way {
	remote, err := admin.NewRemote("http://"+f.admins[0], admin.RemoteOptions{Token: adminToken})
	must(f.tb, err)
	return []way{{viaGo, f.goClient()}, {viaHTTP, remote}, {name: viaCommand}}
}

// A request is one operation, as a command and as a call.
type request struct {
	args []string
	call func(context.Context, client.Operator) error
}

func (f *fleet) send(w way, r request) {
	if w.operator == nil {
		f.call(r.args...)
	} else {
		must(f.tb, r.call(context.Background(), w.operator))
	}
}

func errorOf[T any](_ T, err error) error { return err }
