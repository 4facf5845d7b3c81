package spec_test

import (
	"fmt"
	"time"

	"github.com/solocron/solocron/scheduler/spec"
)

type InvoiceArgs struct {
	Plan string `yaml:"plan"`
}

func ExampleTable_Compile() {
	table := spec.Table{Jobs: []spec.Job{{
		Name:     "monthly-invoices",
		Schedule: spec.Schedule{"0 6 1 * *"},
		Timezone: "Europe/Berlin",
		Handler:  "invoice",
		Args:     InvoiceArgs{Plan: "pro"},
		Retry:    spec.Retry{Attempts: 5, Backoff: time.Minute},
		OnLost:   spec.OnLostRerun,
	}}}
	compiled, err := table.Compile()
	if err != nil {
		panic(err)
	}
	fmt.Println(compiled[0].Timetable.Next(time.Date(2027, time.March, 15, 0, 0, 0, 0, time.UTC)))

	table.Jobs[0].Overlap = "qeue"
	_, err = table.Compile()
	fmt.Println(err)
	// Output:
	// 2027-04-01 06:00:00 +0200 CEST
	// job "monthly-invoices": overlap: "qeue" is not a choice; did you mean "queue"?
}
