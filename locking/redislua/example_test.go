package redislua_test

import (
	"context"
	"log"

	"github.com/redis/go-redis/v9"

	"github.com/solocron/solocron/locking"
	"github.com/solocron/solocron/locking/redislua"
)

func ExampleNew() {
	client := redis.NewClient(&redis.Options{Addr: "127.0.0.1:6379"})
	defer client.Close()
	locker := locking.New(redislua.New(client))

	if lock, err := locker.Lock(context.Background(), "order:42"); err == nil {
		log.Println("token", lock.Token())
		if err := lock.Unlock(); err != nil {
			log.Println(err)
		}
	}
}

func ExampleSentinels() {
	addrs := []string{"10.0.0.1:26379", "10.0.0.2:26379", "10.0.0.3:26379"}
	client := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "main", SentinelAddrs: addrs})
	var sentinels []*redis.SentinelClient
	for _, addr := range addrs {
		sentinels = append(sentinels, redis.NewSentinelClient(&redis.Options{Addr: addr}))
	}
	backend := redislua.New(client, redislua.Sentinels("main", sentinels...))

	log.Println(backend.Check(context.Background()))
}
