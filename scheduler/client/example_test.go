package client_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/scheduler/client"
	"github.com/solocron/solocron/scheduler/spec"
)

func Example() {
	ctx := context.Background()
	store := memory.New() // in production, the replicas' store: redislua.New(redisClient)

	operator := client.New(store, client.Options{By: "billing"})
	reminder := spec.Job{
		Name:     "remind-order-42",
		Schedule: spec.Schedule{"@at " + time.Now().Add(time.Hour).Format(time.RFC3339)},
		Handler:  "remind",
		Args:     map[string]int{"order": 42},
	}
	applied, err := operator.Apply(ctx, reminder)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(applied.Changes[0].Job, applied.Changes[0].Action)

	ack, err := operator.Delete(ctx, reminder.Name)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ack.Message)
	// Output:
	// remind-order-42 created
	// Deleted "remind-order-42".
}
