package client

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/solocron/solocron/internal/suggest"
	"github.com/solocron/solocron/scheduler/internal/state"
	"github.com/solocron/solocron/scheduler/spec"
)

// Each why method returns a sentence, or "" if it does not apply.

// problem is the one sentence that lists show.
func (s *subject) problem() string {
	switch {
	case !s.troubled():
		return ""
	case s.state == StateDamaged:
		return s.whyDamaged()
	case s.state == StateStuck:
		return s.whyStuck()
	case s.state == StateBlocked:
		return cmp.Or(s.whyAhead(), s.whyUnable())
	case s.state == StateLate:
		return s.whyLate()
	}
	return cmp.Or(s.whyLost(), s.whyFailing())
}

// why is every reason that the record and the cluster give, the weightiest first.
func (s *subject) why() []string {
	if s.state == StateDamaged {
		return []string{s.whyDamaged()}
	}
	return []string{
		s.whyStuck(), s.whyPausedByOperator(), s.whyPausedByDefinition(), s.whyAhead(), s.whyUnable(), s.whyRunning(),
		s.whyLost(), s.whyRetrying(), s.whyLate(), s.whyFailing(), s.whyDisputed(), s.whyExcluded(), s.whyNotDue(),
	}
}

func (s *subject) whyDamaged() string {
	part, err := "record", s.damage
	if err == nil {
		part, err = "definition", s.def.damage
	}
	if errors.Is(err, state.ErrDamaged) {
		return fmt.Sprintf("Its %s in the store is damaged, so it does not run; restore or remove that entry.", part)
	}
	return fmt.Sprintf("Its %s cannot be read here: %s.", part, oneLine(err))
}

func oneLine(err error) string { return strings.ReplaceAll(err.Error(), "\n", "; ") }

func (s *subject) whyStuck() string {
	run := s.stuck()
	if run == nil {
		return ""
	}
	return fmt.Sprintf("Its run on %s, started at %s, was told to stop and has not returned; `cancel --force` frees the lock.", run.Replica, stamp(run.Started))
}

func (s *subject) whyPausedByOperator() string {
	pause := s.record.Pause
	if pause.At == 0 {
		return ""
	}
	text := "It was paused"
	if pause.By != "" {
		text += " by " + pause.By
	}
	if text += " at " + stamp(pause.At); pause.Reason != "" {
		text += " (" + pause.Reason + ")"
	}
	return text + "; `resume` lifts that."
}

func (s *subject) whyPausedByDefinition() string {
	switch {
	case !s.def.job.Paused:
		return ""
	case s.def.source == SourceDynamic:
		return "It is paused by its definition; apply it again without `paused: true`."
	}
	return "It is paused by the file; remove `paused: true` there."
}

func (s *subject) whyAhead() string {
	if !s.ahead() {
		return ""
	}
	return fmt.Sprintf("Its firings up to %s count as dealt with, which is %v ahead of the clock; a clock was probably wrong, and `reset` starts the schedule from now.",
		stamp(s.record.Watermark), s.record.Watermark.Sub(s.now).Round(time.Second))
}

func (s *subject) whyUnable() string {
	if len(s.able) > 0 {
		return ""
	}
	return "No replica can run it: " + s.cluster.lack(s.def) + "."
}

// lack says what keeps every replica from running a job.
func (k *cluster) lack(def *definition) string {
	job, dynamic := def.job, def.source == SourceDynamic
	switch {
	case k.alive == 0:
		return fmt.Sprintf("none is alive in namespace %q", k.namespace)
	case len(k.serving) == 0:
		return "they are all draining"
	case def.misfit != nil:
		return oneLine(def.misfit)
	case !dynamic && k.view.Definer(def.name) == nil:
		return "none that takes on work has it in its table; deploy the file that has it"
	case dynamic && !allows(k.serving, job.Handler):
		return handlerLack(k.serving, job.Handler)
	}
	var missing, wanted []string
	for _, label := range slices.Sorted(maps.Keys(job.Requires)) {
		wanted = append(wanted, label+"="+job.Requires[label])
		if !slices.ContainsFunc(k.serving, func(m state.Member) bool {
			value, has := m.Labels[label]
			return has && value == job.Requires[label]
		}) {
			missing = append(missing, label+"="+job.Requires[label])
		}
	}
	switch {
	case len(missing) > 0:
		return fmt.Sprintf("it requires %s, which none has in replica.labels", strings.Join(missing, ", "))
	case len(wanted) > 0:
		return fmt.Sprintf("it requires %s, and none has all of that together with its latest definition and its handler", strings.Join(wanted, ", "))
	}
	return "none that allows its handler has the latest table, with its calendars and pools"
}

func allows(members []state.Member, handler string) bool {
	return slices.ContainsFunc(members, func(m state.Member) bool { return slices.Contains(m.Dynamic, handler) })
}

func handlerLack(members []state.Member, handler string) string {
	var allowed []string
	for _, member := range members {
		allowed = append(allowed, member.Dynamic...)
	}
	slices.Sort(allowed)
	text := fmt.Sprintf("no live replica allows the handler %q for dynamic jobs; register it and list it in dynamic.handlers in the replicas' file", handler)
	if hint := suggest.Hint(handler, slices.Compact(allowed)); hint != "" {
		text += " (or " + hint + ")"
	}
	return text
}

var overlaps = map[spec.Overlap]string{
	spec.OverlapSkip: "is skipped", spec.OverlapQueue: "is queued", spec.OverlapReplace: "replaces it", spec.OverlapAllow: "runs alongside",
}

func (s *subject) whyRunning() string {
	if len(s.running()) == 0 {
		return ""
	}
	run := s.running()[0]
	if !slices.ContainsFunc(s.cluster.board.Members, func(m state.Member) bool {
		return m.Alive() && m.ID == run.Replica && m.Joined <= run.Started.Add(slack)
	}) {
		return fmt.Sprintf("Replica %s holds its lock and seems to be dead; another takes over when the lease ends, in %v.", run.Replica, s.entry.TTL.Round(time.Second))
	}
	return fmt.Sprintf("It is still running on %s, since %s; a firing that comes due meanwhile %s (overlap: %s).",
		run.Replica, stamp(run.Started), overlaps[s.def.job.Overlap], s.def.job.Overlap)
}

func (s *subject) whyLost() string {
	if !s.lost() {
		return ""
	}
	run := s.record.Active[0]
	return fmt.Sprintf("Its run on %s, started at %s, was lost; the next replica to take the job applies on_lost: %s.", run.Replica, stamp(run.Started), s.def.job.OnLost)
}

func (s *subject) whyRetrying() string {
	retry := s.retry()
	if retry == nil {
		return ""
	}
	return fmt.Sprintf("The firing of %s awaits a retry: attempt %d is due at %s.", stamp(retry.Due), retry.Attempt, stamp(retry.Ready))
}

func (s *subject) whyLate() string {
	since := s.lateSince()
	if since == 0 {
		return ""
	}
	text := "A run has been due since " + stamp(since) + " and has not started"
	if len(s.able) > 0 && !slices.ContainsFunc(s.able, func(m *state.Member) bool { return m.MaxRunning == 0 }) {
		text += "; the replicas that can run it may all be at their max_running"
	}
	return text + "."
}

func (s *subject) whyFailing() string {
	if s.record.Failures == 0 {
		return ""
	}
	text := "Its last attempt did not succeed"
	if s.record.Failures > 1 {
		text = fmt.Sprintf("Its last %d attempts did not succeed", s.record.Failures)
	}
	if s.record.Last.Error != "" {
		text += ": " + strings.TrimSuffix(s.record.Last.Error, ".")
	}
	return text + "."
}

func (s *subject) whyDisputed() string {
	definer := s.cluster.view.Definer(s.def.name)
	if definer == nil {
		return ""
	}
	var others []string
	for _, member := range s.cluster.serving {
		if t := s.cluster.byID[member.Table.ID]; t != nil && t.index[s.def.name] != s.cluster.byID[definer.Table.ID].index[s.def.name] {
			others = append(others, member.ID)
		}
	}
	if len(others) == 0 {
		return ""
	}
	return fmt.Sprintf("The replicas disagree about it: it follows %s, which loaded it last, and does not run on %s.", definer.ID, strings.Join(others, ", "))
}

func (s *subject) whyExcluded() string {
	timetable := s.def.job.Timetable
	for _, after := range []state.Time{s.watermark(), s.now} {
		firing := timetable.NextIgnoringCalendars(after.Time())
		if calendar, excluded := timetable.Excluded(firing); excluded && !firing.IsZero() {
			return fmt.Sprintf("The calendar %q excludes its firing of %s.", calendar, stamp(state.TimeOf(firing)))
		}
	}
	return ""
}

func (s *subject) whyNotDue() string {
	switch job := s.def.job; {
	case job.Timetable.Manual():
		return "Its schedule is @manual, so it runs only by `trigger`."
	case s.ended():
		return "Its schedule has ended: it has no more firings."
	case state.TimeOf(job.Start) > s.now:
		return "Its schedule does not start until " + stamp(state.TimeOf(job.Start)) + "."
	case s.record.Timing == "" || job.Paused:
		return ""
	case !s.follows():
		return "Its schedule changed, and no replica has taken up the new one yet."
	case s.record.Last.At < s.record.Changed && len(s.record.Active) == 0:
		return "It was added, or its schedule changed, at " + stamp(s.record.Changed) + "; firings before then do not run."
	}
	return ""
}

// whyDropped tells of the newest entry of history, if that never started.
func whyDropped(runs []Run) string {
	if len(runs) == 0 || runs[0].Status != Skipped && runs[0].Status != Missed {
		return ""
	}
	run, verb := runs[0], "was"
	if run.Count > 1 {
		verb = "were"
	}
	return fmt.Sprintf("%s from %s %s %s: %s.", count(run.Count, "firing"), stamp(state.TimeOf(run.ScheduledAt)), verb, run.Status, run.Reason)
}
