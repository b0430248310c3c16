package views

import (
	"cmp"
	"testing"

	"github.com/farecap/farecap/test/testkit"
)

func TestSchedulesInWords(t *testing.T) {
	for cron, words := range map[string]string{
		"0 8 * * 1":        "Mondays at 08:00",
		"30 17 * * MON,7":  "Mondays, Sundays at 17:30",
		"5 6 * * 1-5":      "Weekdays at 06:05",
		"0  0 * * *":       "Every day at 00:00",
		"15 * * * *":       "Every hour at :15",
		"0 8 15 * *":       "Day 15 of each month at 08:00",
		"0 8 15 * mon":     "",
		"0 8 * jan *":      "",
		"*/5 * * * *":      "",
		"0 * * * mon":      "",
		"0 8,20 * * *":     "",
		"0 8 * * mon,wed-": "",
		"@daily":           "",
	} {
		t.Run(cron, func(t *testing.T) {
			testkit.Equal(t, cron, scheduleWords(cron), cmp.Or(words, cron))
		})
	}
}
