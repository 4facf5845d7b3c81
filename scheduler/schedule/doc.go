// Package schedule says when a job fires: cron in the Unix, Quartz and Spring
// dialects, intervals, single times, bounds and calendars.
//
// A [Timetable] is a fixed set of instants. It reads no clock and does not
// depend on when it was parsed or from where it is asked, so replicas with the
// same zone rules agree on every firing. Firings are whole milliseconds in the
// years 1970 to 9999.
//
// Daylight saving follows Debian's cron. A time that the clock skips fires
// once, at the change. A time that it repeats fires once, in the first pass.
// An expression with a wildcard hour or minute follows elapsed time.
//
// An expression that the dialects read differently is refused, never guessed.
package schedule
