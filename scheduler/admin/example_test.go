package admin_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/scheduler/admin"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/spec"
)

func Example() {
	store := memory.New() // in production, the replicas' store: redislua.New(redisClient)
	const token = "a long random text"

	pages := admin.Handler(admin.Options{Client: client.New(store, client.Options{}), Token: token})
	mux := http.NewServeMux()
	mux.Handle("/cron/", http.StripPrefix("/cron", pages))

	server := httptest.NewServer(mux)
	defer server.Close()

	remote, err := admin.NewRemote(server.URL+"/cron", admin.RemoteOptions{Token: token, By: "deploy"})
	if err != nil {
		log.Print(err)
		return
	}
	applied, err := remote.Apply(context.Background(), spec.Job{Name: "vacuum", Schedule: spec.Schedule{"@daily"}, Handler: "vacuum"})
	fmt.Println(applied.Changes[0].Action, err)
	// Output: created <nil>
}
