package cli_test

import (
	"context"
	"database/sql"
	"os"

	"github.com/solocron/solocron/jobs"
	"github.com/solocron/solocron/scheduler/cli"
)

func ExampleMain() {
	var db *sql.DB
	handlers := jobs.NewRegistry()
	jobs.RegisterFunc(handlers, "vacuum", func(ctx context.Context) error {
		_, err := db.ExecContext(ctx, "VACUUM")
		return err
	})
	cli.Main(handlers, cli.Dependencies(func(context.Context) (closeThem func(), err error) {
		db, err = sql.Open("pgx", os.Getenv("DATABASE_URL"))
		return func() { db.Close() }, err
	}))
}
