package suggest_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/solocron/solocron/internal/suggest"
)

func TestHintNamesANearWordOrListsThemAll(t *testing.T) {
	names := []string{"schedule", "timeout", "timezone", "on"}
	for word, want := range map[string]string{
		"shedule":   `did you mean "schedule"?`,
		"scehdule":  `did you mean "schedule"?`,
		"TIMEOUT":   `did you mean "timeout"?`,
		"time_zone": `did you mean "timezone"?`,
		"no":        `did you mean "on"?`,
		"xy":        "use schedule, timeout, timezone or on",
		"":          "use schedule, timeout, timezone or on",
	} {
		if got := suggest.Hint(word, names); got != want {
			t.Errorf("Hint(%q) = %q, want %q", word, got, want)
		}
	}
	if got := suggest.Hint("x", nil); got != "" {
		t.Errorf("with no names, Hint = %q", got)
	}
}

func TestHintCutsALongListShort(t *testing.T) {
	var names []string
	for i := range 1000 {
		names = append(names, "job-"+strconv.Itoa(i))
	}
	if got := suggest.Hint("backup", names); !strings.HasSuffix(got, "job-23 or one of 976 more") {
		t.Errorf("Hint = %q", got)
	}
}
