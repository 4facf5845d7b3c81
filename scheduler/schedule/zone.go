package schedule

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // an image may have no zone database
)

var zones sync.Map // name to *time.Location

// LoadZone returns the IANA time zone with the given name, or UTC for "".
// It refuses the host's zone, which may differ between replicas.
func LoadZone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	if strings.EqualFold(name, "Local") || name == "localtime" {
		return nil, fmt.Errorf("time zone %q depends on the host; use UTC or an IANA name such as Europe/Berlin", name)
	}
	if zone := lookUpZone(name); zone != nil {
		zones.Store(name, zone)
		return zone, nil
	}
	if guess := guesses.get(name); guess != "" {
		return nil, fmt.Errorf("unknown time zone %s; did you mean %s?", quote(name), guess)
	}
	return nil, fmt.Errorf("unknown time zone %s; use UTC or an IANA name such as Europe/Berlin", quote(name))
}

func lookUpZone(name string) *time.Location {
	// Every IANA name starts with a capital. The rest are files of the host, such as posixrules.
	if name != "" && (name[0] < 'A' || name[0] > 'Z') {
		return nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil
	}
	return zone
}

var zoneAbbreviations = map[string]string{
	"UTC": "UTC", "Z": "UTC", "GMT": "UTC",
	"EDT": "America/New_York", "CST": "America/Chicago", "CDT": "America/Chicago", "MDT": "America/Denver",
	"PST": "America/Los_Angeles", "PDT": "America/Los_Angeles", "BST": "Europe/London", "CEST": "Europe/Berlin",
	"IST": "Asia/Kolkata", "JST": "Asia/Tokyo", "AEST": "Australia/Sydney", "AEDT": "Australia/Sydney",
}

// A guessCache bounds the time spent on suggestions, which take milliseconds
// each, however many jobs have a bad zone.
type guessCache struct {
	mu     sync.Mutex
	byName map[string]string
}

var guesses = guessCache{byName: map[string]string{}}

func (c *guessCache) get(name string) string {
	const mostNames, longestName = 100, 40
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.byName[name]; !known && len(c.byName) < mostNames && len(name) <= longestName {
		c.byName[name] = guessZone(name)
	}
	return c.byName[name]
}

// guessZone tries the usual slips: an abbreviation, case, blanks, a wrong or
// missing region, and one mistyped letter.
func guessZone(name string) string {
	if guess, ok := zoneAbbreviations[strings.ToUpper(name)]; ok {
		return guess
	}
	tidy := []byte(strings.ToLower(strings.Join(strings.Fields(name), "_")))
	for i, c := range tidy {
		if c >= 'a' && c <= 'z' && (i == 0 || tidy[i-1] == '/' || tidy[i-1] == '_') {
			tidy[i] -= 'a' - 'A'
		}
	}
	name = string(tidy)
	city := name[strings.LastIndex(name, "/")+1:]
	var tries []string
	for _, region := range strings.Fields("Europe America Asia Australia Africa Pacific Atlantic Indian") {
		tries = append(tries, region+"/"+city)
	}
	if city != name {
		tries = slices.Concat([]string{name}, tries, nearSpellings(name, len(name)-len(city)+1))
	}
	if i := slices.IndexFunc(tries, func(guess string) bool { return lookUpZone(guess) != nil }); i >= 0 {
		return tries[i]
	}
	return ""
}

// nearSpellings lists the words one edit away from word, at or after position from.
func nearSpellings(word string, from int) []string {
	var near []string
	for i := from; i <= len(word); i++ {
		head, tail := word[:i], word[i:]
		rest := tail[min(1, len(tail)):]
		near = append(near, head+rest)
		if rest != "" {
			near = append(near, head+rest[:1]+tail[:1]+rest[1:], head+"_"+strings.ToUpper(tail[:1])+rest)
		}
		for c := 'a'; c <= 'z'; c++ {
			near = append(near, head+string(c)+tail, head+string(c)+rest)
		}
	}
	return near
}

// ParseTime reads an RFC 3339 time, or a date or date and time with no offset,
// which it places in zone (UTC if nil). A date alone is that day's first moment.
// Skipped and repeated wall times follow the package's daylight saving rule.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	if zone == nil {
		zone = time.UTC
	}
	tidy := strings.Replace(strings.ToUpper(strings.Join(strings.Fields(text), " ")), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05 Z07:00"} {
		if at, err := time.Parse(layout, tidy); err == nil {
			return at.In(zone), nil
		}
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if wall, err := time.Parse(layout, tidy); err == nil {
			return time.Unix(firstInstant(zone, wall.Unix()), int64(wall.Nanosecond())).In(zone), nil
		}
	}
	return time.Time{}, fmt.Errorf("%s is not a valid time; write it like 2027-03-01, 2027-03-01T09:30 or 2027-03-01T09:30:00Z", quote(text))
}
