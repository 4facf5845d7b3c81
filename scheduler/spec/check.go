package spec

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/solocron/solocron/internal/document"
	"github.com/solocron/solocron/internal/duration"
	"github.com/solocron/solocron/internal/suggest"
)

// longestWait keeps sums of times and durations far from overflowing.
const longestWait = 10 * 365 * 24 * time.Hour

func (j *Job) fillDefaults() {
	j.Timezone = cmp.Or(j.Timezone, DefaultTimezone)
	j.Overlap = cmp.Or(j.Overlap, OverlapSkip)
	j.Misfire = cmp.Or(j.Misfire, MisfireRunOnce)
	j.MisfireAfter = cmp.Or(j.MisfireAfter, DefaultMisfireAfter)
	j.MaxCatchUp = cmp.Or(j.MaxCatchUp, DefaultMaxCatchUp)
	j.OnLost = cmp.Or(j.OnLost, OnLostAbandon)
	j.Lease = cmp.Or(j.Lease, DefaultLease)
	j.Retry.fillDefaults()
}

func (r *Retry) fillDefaults() {
	if *r == (Retry{}) {
		r.Attempts = 1
	}
	r.Attempts = cmp.Or(r.Attempts, DefaultAttempts)
	r.MaxBackoff = cmp.Or(r.MaxBackoff, max(DefaultMaxBackoff, r.Backoff))
	r.Backoff = cmp.Or(r.Backoff, min(DefaultBackoff, r.MaxBackoff))
}

// check covers the keys that can be judged alone, once defaults are filled in.
func (j *Job) check(errs *Errors) {
	if fault := nameFault(j.Name); fault != "" {
		errs.addf("name", "%s", fault)
	}
	if j.Handler == "" {
		errs.addf("handler", "is missing; name one, such as command, http or log")
	} else if fault := nameFault(j.Handler); fault != "" {
		errs.addf("handler", "%s", fault)
	}
	if len(j.Description) > MaxDescription {
		errs.addf("description", "is %d bytes long; the limit is %d", len(j.Description), MaxDescription)
	}
	checkChoice(errs, "overlap", j.Overlap, OverlapSkip, OverlapQueue, OverlapReplace, OverlapAllow)
	checkChoice(errs, "misfire", j.Misfire, MisfireRunOnce, MisfireSkip, MisfireRunAll)
	checkChoice(errs, "on_lost", j.OnLost, OnLostAbandon, OnLostRerun)
	checkDuration(errs, "misfire_after", j.MisfireAfter, time.Millisecond, longestWait)
	checkDuration(errs, "lease", j.Lease, MinLease, MaxLease)
	if j.Timeout != 0 {
		checkDuration(errs, "timeout", j.Timeout, time.Millisecond, longestWait)
	}
	if j.Jitter != 0 {
		checkDuration(errs, "jitter", j.Jitter, time.Millisecond, longestWait)
	}
	checkCount(errs, "max_catch_up", j.MaxCatchUp, MaxCatchUp)
	checkCount(errs, "retry.attempts", j.Retry.Attempts, MaxAttempts)
	if checkDuration(errs, "retry.backoff", j.Retry.Backoff, time.Millisecond, longestWait) {
		checkDuration(errs, "retry.max_backoff", j.Retry.MaxBackoff, j.Retry.Backoff, longestWait)
	}
	for label := range j.Requires {
		if fault := nameFault(label); fault != "" {
			errs.addf("requires", "a label's name %s", fault)
		}
	}
}

// nameFault says what is wrong with a name, or nothing.
func nameFault(name string) string {
	switch {
	case strings.TrimSpace(name) == "":
		return "is missing; give it any printable text"
	case len(name) > MaxName:
		return fmt.Sprintf("is %d bytes long; the limit is %d", len(name), MaxName)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unprintable):
		return document.Quote(name) + " has a character that cannot be printed; remove it"
	}
	return ""
}

// unprintable lets through the joiners that some scripts and emoji are spelt with.
func unprintable(r rune) bool {
	return !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r)
}

func checkChoice[T ~string](errs *Errors, key string, value T, choices ...T) bool {
	fault := suggest.Choice(value, choices)
	if fault != "" {
		errs.addf(key, "%s %s", document.Quote(string(value)), fault)
	}
	return fault == ""
}

func checkDuration(errs *Errors, key string, d, least, most time.Duration) bool {
	if d < least || d > most {
		errs.addf(key, "%s is out of range; use %s to %s", duration.Format(d), duration.Format(least), duration.Format(most))
		return false
	}
	return true
}

func checkCount(errs *Errors, key string, n, most int) {
	if n < 1 || n > most {
		errs.addf(key, "%d is out of range; use 1 to %d", n, most)
	}
}

func checkLength(errs *Errors, key string, n, most int) bool {
	if n > most {
		errs.addf(key, "has %d items; the limit is %d", n, most)
	}
	return n <= most
}
