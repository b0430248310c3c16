package views

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// OtherSchedule is the choice for a schedule that is typed as cron.
const OtherSchedule = "other"

var commonSchedules = []string{"0 * * * *", "0 8 * * *", "0 8 * * mon-fri", "0 8 * * mon", "0 8 1 * *"}

// scheduleChoices offers the common schedules, and the one that is stored.
func scheduleChoices(stored string) []Choice {
	choices := []Choice{{"", "None: start it manually"}}
	for _, cron := range commonSchedules {
		choices = append(choices, Choice{cron, scheduleWords(cron)})
	}
	if stored != "" && !slices.Contains(commonSchedules, stored) {
		choices = append(choices, Choice{stored, scheduleWords(stored)})
	}
	return append(choices, Choice{OtherSchedule, "Another…"})
}

// scheduleWords reads a cron expression aloud: "Mondays at 08:00". One with no short reading stays as it is.
func scheduleWords(cron string) string {
	fields := strings.Fields(strings.ToLower(cron))
	if len(fields) != 5 || fields[3] != "*" {
		return cron
	}
	minute, minuteErr := strconv.Atoi(fields[0])
	hour, hourErr := strconv.Atoi(fields[1])
	switch days := daysWords(fields[2], fields[4]); {
	case minuteErr != nil || days == "":
	case hourErr == nil:
		return fmt.Sprintf("%s at %02d:%02d", days, hour, minute)
	case fields[1] == "*" && days == everyDay:
		return fmt.Sprintf("Every hour at :%02d", minute)
	}
	return cron
}

const everyDay = "Every day"

func daysWords(ofMonth, ofWeek string) string {
	switch day, err := strconv.Atoi(ofMonth); {
	case err == nil && ofWeek == "*":
		return fmt.Sprintf("Day %d of each month", day)
	case ofMonth != "*":
		return ""
	case ofWeek == "*":
		return everyDay
	case ofWeek == "1-5" || ofWeek == "mon-fri":
		return "Weekdays"
	}
	var days []string
	for field := range strings.SplitSeq(ofWeek, ",") {
		days = append(days, weekdayWords(field))
	}
	if slices.Contains(days, "") {
		return ""
	}
	return strings.Join(days, ", ")
}

// weekdayWords takes a day's number, where Sunday is 0 or 7, or its first three letters.
func weekdayWords(field string) string {
	for number := range 8 {
		if name := time.Weekday(number % 7).String(); field == strconv.Itoa(number) || strings.EqualFold(field, name[:3]) {
			return name + "s"
		}
	}
	return ""
}
