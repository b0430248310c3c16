package source

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/farecap/farecap/internal/prose"
)

const (
	calendarWord = `(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)` +
		`(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember|day|sday|nesday|rsday|urday)?\b\.?`
	stampNumber = `[+-]?\d+(?:[-+/:.T]\d+)*(?:Z|st|nd|rd|th)?`
	stampWord   = `(?:[ap]m|utc|gmt|(?-i:[A-Z]{1,3}[SDE]T)|ms|s|secs?|(?:milli)?seconds?)\b`
	stampPart   = `(?:` + calendarWord + `|` + stampNumber + `)`
	stamp       = stampPart + `(?:,? (?:at )?` + stampPart + `| ?` + stampWord + `)*`
)

var (
	// Its groups are the subject, a verb that speaks of the fetch, and one that may speak of the content.
	stamped = regexp.MustCompile(`(?i)\b((?:this )?(?:page|document|site|feed|report|file|snapshot) (?:was )?)?(?:last |auto-?|automatically )?` +
		`(?:(generated|rendered|fetched|retrieved|cached|(?:current|server) time)|(built|served|loaded|updated|modified|refreshed|checked|as of))` +
		`(?: (?:by|with|using) \S+(?: [\d(v]\S*)?)?(?: at| on| in| is)?:? ` + stamp + `\.?`)
	stampHints  = []string{"generated", "rendered", "fetched", "retrieved", "served", "cached", "built", "loaded", " time", "updated", "modified", "refreshed", "checked", "as of"}
	clockOrSpan = regexp.MustCompile(`\d:\d\d|\d{10}|\d ?(?:ms|s|secs?|(?:milli)?seconds?)\b`)
	toTheSecond = regexp.MustCompile(`\d:\d\d:\d\d`)
	calendarDay = regexp.MustCompile(`(?i)\d[-/.]\d+[-/.]\d|` + calendarWord)
	relativeAge = regexp.MustCompile(`(?i)\b(?:\d+|an?) (?:second|minute|min|hour|day|week|month)s? ago\b`)
)

// withoutFetchTimes drops what changes by itself between two fetches: "Generated at 12:00", "5 minutes ago".
func withoutFetchTimes(text string) string {
	original := text
	lower := strings.ToLower(text)
	if strings.Contains(lower, " ago") {
		text = relativeAge.ReplaceAllString(text, "")
	}
	for _, hint := range stampHints { // Far quicker than the pattern, and nearly always enough.
		if strings.Contains(lower, hint) && prose.HasDigit(text) {
			text = withoutStamps(text)
			break
		}
	}
	if text == original {
		return text
	}
	return strings.Trim(prose.Tidy(text), " |·•—–,")
}

func withoutStamps(text string) string {
	var kept strings.Builder
	from := 0
	for _, match := range stamped.FindAllStringSubmatchIndex(text, -1) {
		phrase := text[match[0]:match[1]]
		hasSubject := match[2] >= 0
		ofFetch := match[4] >= 0
		// "Invoices are generated on 1 March" is news, and so is "Last updated 3 March".
		standsAlone := hasSubject || match[0] == 0 || unicode.IsUpper(rune(phrase[0])) || toTheSecond.MatchString(phrase)
		ofNews := strings.HasPrefix(strings.ToLower(phrase), "as of") && match[1] < len(text)
		if standsAlone && !ofNews && (clockOrSpan.MatchString(phrase) || ofFetch && calendarDay.MatchString(phrase)) {
			kept.WriteString(text[from:match[0]])
			from = match[1]
		}
	}
	return kept.String() + text[from:]
}
