package redlock_test

import (
	"context"
	"log"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/solocron/solocron/locking"
	"github.com/solocron/solocron/locking/redlock"
)

func ExampleOptions_New() {
	var nodes []redis.UniversalClient
	for _, addr := range []string{"10.0.0.1:6379", "10.0.0.2:6379", "10.0.0.3:6379"} {
		nodes = append(nodes, redis.NewClient(&redis.Options{Addr: addr}))
	}
	backend := redlock.Options{LongestLease: time.Minute}.New(nodes...) // or redlock.New(nodes...)

	if lock, err := locking.New(backend).Lock(context.Background(), "order:42"); err == nil {
		log.Println("token", lock.Token())
		if err := lock.Unlock(); err != nil {
			log.Println(err)
		}
	}
}
