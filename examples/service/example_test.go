package main

import (
	"fmt"
	"log"

	"github.com/solocron/solocron/locking/memory"
	"github.com/solocron/solocron/scheduler"
	"github.com/solocron/solocron/scheduler/config"
)

// The same jobs could come from a file that operators edit.
func Example_jobsFromYAML() {
	store, handlers := memory.New(), newHandlers(&fakeDatabase{})

	file, err := config.Load("testdata/jobs.yaml", config.Options{Handlers: handlers, StoreOptional: true})
	if err != nil {
		log.Fatal(err) // every mistake, each with its line
	}
	options := scheduler.FromConfig(file, store, handlers)

	_, err = scheduler.New(options)
	fmt.Println(options.Namespace, options.Table.Jobs[0].Name, err)
	// Output: shop monthly-invoices <nil>
}
