package catalog

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
)

// rule is the catalogue's way to say which names mean a model. One field is set.
type rule struct {
	Equals     folded   `json:"equals"`
	StartsWith folded   `json:"starts_with"`
	EndsWith   folded   `json:"ends_with"`
	Contains   folded   `json:"contains"`
	Regex      *pattern `json:"regex"`
	Or         []rule   `json:"or"`
	And        []rule   `json:"and"`
}

// matches takes a name in lower case.
func (r *rule) matches(name string) bool {
	return r.fits(name, func(string) bool { return true })
}

// releaseSuffix is what tells one release of a model from another: a date, a revision or a stage.
var releaseSuffix = regexp.MustCompile(`^(?:[-@:._]?(?:\d{2,}|v\d+|latest|preview|exp|beta|instruct|customtools)|:\d)*$`)

// names is matches for a model's rule. Those often give only the start of a name, which a later sibling
// at another price shares: gemini-3.8-flash-image, or claude-opus-4-10. So only a release may follow,
// or the name that a fine-tuned model's owner gave it.
func (r *rule) names(name string) bool {
	fineTuned := strings.HasPrefix(name, "ft:") || strings.Contains(name, ".ft-")
	return r.fits(name, func(rest string) bool { return fineTuned || releaseSuffix.MatchString(rest) })
}

func (r *rule) fits(name string, mayFollow func(rest string) bool) bool {
	switch {
	case r.Equals != "":
		return name == string(r.Equals)
	case r.StartsWith != "":
		rest, found := strings.CutPrefix(name, string(r.StartsWith))
		return found && mayFollow(rest)
	case r.EndsWith != "":
		return strings.HasSuffix(name, string(r.EndsWith))
	case r.Contains != "":
		_, rest, found := strings.Cut(name, string(r.Contains))
		return found && mayFollow(rest)
	case r.Regex != nil:
		return r.Regex.matches(name)
	case len(r.And) > 0:
		return !anyRule(r.And, name, mayFollow, false)
	}
	return anyRule(r.Or, name, mayFollow, true)
}

// anyRule reports whether fits has that result for any of the rules. slices.ContainsFunc would copy each to the heap.
func anyRule(rules []rule, name string, mayFollow func(rest string) bool, result bool) bool {
	for at := range rules {
		if rules[at].fits(name, mayFollow) == result {
			return true
		}
	}
	return false
}

// folded is text in lower case.
type folded string

func (f *folded) UnmarshalText(text []byte) error {
	*f = folded(strings.ToLower(string(text)))
	return nil
}

// pattern is a regular expression that may open with a negative look-ahead, which Go's lack.
// One that Go can't read matches nothing: its model is then unknown, not mispriced.
type pattern struct{ wanted, unwanted *regexp.Regexp }

func (p *pattern) UnmarshalJSON(data []byte) error {
	var text string
	err := json.Unmarshal(data, &text)
	*p = compile(text)
	return err
}

func compile(text string) pattern {
	rest, looksAhead := strings.CutPrefix(text, "^(?!")
	if !looksAhead {
		wanted, _ := regexp.Compile(anyCase(text))
		return pattern{wanted: wanted}
	}
	// The look-ahead ends at the first bracket that leaves a whole expression on each side.
	for at, char := range rest {
		if char != ')' {
			continue
		}
		if unwanted, err := regexp.Compile(anyCase("^(?:" + rest[:at] + ")")); err == nil {
			return pattern{compile("^" + rest[at+1:]).wanted, unwanted}
		}
	}
	return pattern{}
}

// anyCase makes an expression match text in lower case. The flag is slow, so it goes only where it is needed.
func anyCase(expression string) string {
	if expression == strings.ToLower(expression) {
		return expression
	}
	return "(?i)" + expression
}

// matches takes text in lower case.
func (p *pattern) matches(text string) bool {
	return p.wanted != nil && p.wanted.MatchString(text) && (p.unwanted == nil || !p.unwanted.MatchString(text))
}
