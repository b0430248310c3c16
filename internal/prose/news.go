package prose

import "regexp"

var (
	weighty = regexp.MustCompile(`(?i)\b(?:pric(?:e|es|ing)|discontinu\w+|deprecat\w+|acquir\w+|launch\w*|outage|breach|vulnerabilit\w+|breaking|end of life|free (?:plan|tier|trial))\b|\bCVE-\d`)
	markup  = regexp.MustCompile("[\\\\*`\\[\\]<~]|\\b_|_\\b|&#?\\w+;|^[#>+-]")
)

// Weighty reports whether a piece of news is about money, a launch, an ending or security.
func Weighty(text string) bool { return Marked(text) != nil || weighty.MatchString(text) }

// Markdown escapes a line so that it reads the same in Markdown.
func Markdown(line string) string { return markup.ReplaceAllString(line, `\$0`) }
