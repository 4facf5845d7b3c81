package importer

import (
	"fmt"
	"strconv"

	"github.com/solocron/solocron/internal/lazy"
	"github.com/solocron/solocron/scheduler/schedule"
)

// otherZoneNames holds Java's three-letter IDs, offsets that no Etc zone has,
// and the commoner Windows names that Quartz.NET uses.
//
//nolint:misspell // these are IDs
var otherZoneNames = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires", "ART": "Africa/Cairo",
	"AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka", "CAT": "Africa/Harare",
	"CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai", "EAT": "Africa/Addis_Ababa",
	"ECT": "Europe/Paris", "IET": "America/Indiana/Indianapolis", "IST": "Asia/Kolkata", "JST": "Asia/Tokyo",
	"MIT": "Pacific/Apia", "NET": "Asia/Yerevan", "NST": "Pacific/Auckland", "PLT": "Asia/Karachi",
	"PNT": "America/Phoenix", "PRT": "America/Puerto_Rico", "PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal",
	"VST": "Asia/Ho_Chi_Minh",

	"+3:30": "Asia/Tehran", "+4:30": "Asia/Kabul", "+5:30": "Asia/Kolkata", "+5:45": "Asia/Kathmandu",
	"+6:30": "Asia/Yangon", "+9:30": "Australia/Darwin",

	"Eastern Standard Time": "America/New_York", "Central Standard Time": "America/Chicago",
	"Mountain Standard Time": "America/Denver", "Pacific Standard Time": "America/Los_Angeles",
	"E. South America Standard Time": "America/Sao_Paulo", "GMT Standard Time": "Europe/London",
	"W. Europe Standard Time": "Europe/Berlin", "Romance Standard Time": "Europe/Paris",
	"Central Europe Standard Time": "Europe/Budapest", "Central European Standard Time": "Europe/Warsaw",
	"Russian Standard Time": "Europe/Moscow", "India Standard Time": "Asia/Kolkata",
	"China Standard Time": "Asia/Shanghai", "Singapore Standard Time": "Asia/Singapore",
	"Tokyo Standard Time": "Asia/Tokyo", "Korea Standard Time": "Asia/Seoul",
	"AUS Eastern Standard Time": "Australia/Sydney", "New Zealand Standard Time": "Pacific/Auckland",
}

var javaOffset = lazy.Regexp(`^GMT([+-])(\d\d??)(?::?(\d\d))?$`)

// ianaZone returns the zone that Quartz used for an ID, and notes any change of name.
func ianaZone(j *job, id string) string {
	name, renamed := otherZoneNames[id]
	if match := javaOffset().FindStringSubmatch(id); match != nil {
		hours, _ := strconv.Atoi(match[2])
		if match[3] == "" || match[3] == "00" {
			// Etc zones have the opposite sign.
			name, renamed = fmt.Sprintf("Etc/GMT%s%d", map[string]string{"+": "-", "-": "+"}[match[1]], hours), true
		} else {
			name, renamed = otherZoneNames[fmt.Sprintf("%s%d:%s", match[1], hours, match[3])]
		}
	}
	if !renamed {
		name = id
	}
	if _, err := schedule.LoadZone(name); err != nil {
		j.notef(j.line, "the zone is set to UTC, which is what Java silently uses for an ID that it does not know: %v", err)
		return "UTC"
	}
	if renamed {
		j.notef(j.line, "the zone %s is written as %s", quote(id), name)
	}
	return name
}
