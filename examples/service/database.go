package main

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// A database has the shop's own data. Every write is safe to repeat.
type database interface {
	HadTrial(ctx context.Context, customer string) (bool, error)
	RecordTrial(ctx context.Context, customer string) error
	Subscribe(ctx context.Context, customer string) error
	// SubscribersAfter returns those whose names sort after one, in order.
	SubscribersAfter(ctx context.Context, customer string) ([]string, error)
	// Invoice bills a customer, once for each batch.
	Invoice(ctx context.Context, batch, customer string, cents int) error
}

// redisDatabase lets the example run with one server. Yours is probably SQL.
type redisDatabase struct{ redis *redis.Client }

func (d redisDatabase) HadTrial(ctx context.Context, customer string) (bool, error) {
	return d.redis.SIsMember(ctx, "shop:trials", customer).Result()
}

func (d redisDatabase) RecordTrial(ctx context.Context, customer string) error {
	return d.redis.SAdd(ctx, "shop:trials", customer).Err()
}

func (d redisDatabase) Subscribe(ctx context.Context, customer string) error {
	return d.redis.ZAdd(ctx, "shop:subscribers", redis.Z{Member: customer}).Err()
}

func (d redisDatabase) SubscribersAfter(ctx context.Context, customer string) ([]string, error) {
	return d.redis.ZRangeArgs(ctx, redis.ZRangeArgs{Key: "shop:subscribers", ByLex: true, Start: "(" + customer, Stop: "+"}).Result()
}

func (d redisDatabase) Invoice(ctx context.Context, batch, customer string, cents int) error {
	return d.redis.HSetNX(ctx, "shop:invoices:"+batch, customer, cents).Err()
}
