package alarm_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/solocron/solocron/internal/alarm"
)

func TestAnAlarmGoesOffWhenItWasLastSetTo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := alarm.New()
		defer a.Close()
		for _, settings := range [][]time.Duration{
			{}, {time.Second}, {time.Second, time.Second}, {time.Second, time.Hour}, {time.Hour, time.Second}, {time.Hour, 0}, {0}, {time.Microsecond},
		} {
			began, want := time.Now(), time.Duration(0)
			for _, want = range settings {
				a.Reset(want)
			}
			if <-a.C; time.Since(began) != want {
				t.Errorf("set to %v, it went off after %v", settings, time.Since(began))
			}
		}
	})
}
