package etcd_test

import (
	"context"
	"fmt"
	"log"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/solocron/solocron/locking/etcd"
)

func ExampleNew() {
	client, err := clientv3.New(clientv3.Config{
		Endpoints:            []string{"127.0.0.1:2379", "127.0.0.1:22379", "127.0.0.1:32379"},
		DialKeepAliveTime:    10 * time.Second, // so that a member that hangs is dropped
		DialKeepAliveTimeout: 2 * time.Second,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	backend := etcd.New(client, etcd.WithPrefix("billing/locks/"))

	findings, err := backend.Check(context.Background())
	fmt.Println(findings, err)
}
