package schedule_test

import (
	"fmt"
	"log"
	"time"

	"github.com/solocron/solocron/scheduler/schedule"
)

func ExampleParse() {
	zone, err := schedule.LoadZone("America/New_York")
	if err != nil {
		log.Fatal(err)
	}
	table, err := schedule.Parse([]string{"30 2 * * *"}, schedule.Options{Zone: zone})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(table.Describe())
	fmt.Println(table.Next(time.Date(2027, time.March, 13, 12, 0, 0, 0, zone)))
	// Output:
	// At 02:30 every day (America/New_York)
	// 2027-03-14 03:00:00 -0400 EDT
}

func ExampleTimetable_Between() {
	weekends, err := schedule.NewCalendar("weekends", schedule.CalendarSpec{Weekdays: schedule.List{"sat", "sun"}})
	if err != nil {
		log.Fatal(err)
	}
	table, err := schedule.Parse([]string{"@every 1s"}, schedule.Options{Exclude: []*schedule.Calendar{weekends}})
	if err != nil {
		log.Fatal(err)
	}
	outage := time.Date(2027, time.February, 1, 12, 0, 0, 0, time.UTC)
	missed := table.Between(outage, outage.AddDate(0, 1, 0), 1)
	fmt.Println(missed.Count, missed.Newest)
	// Output: 1728000 [2027-03-01 12:00:00 +0000 UTC]
}
