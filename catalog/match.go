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
	switch {
	case r.Equals != "":
		return name == string(r.Equals)
	case r.StartsWith != "":
		return strings.HasPrefix(name, string(r.StartsWith))
	case r.EndsWith != "":
		return strings.HasSuffix(name, string(r.EndsWith))
	case r.Contains != "":
		return strings.Contains(name, string(r.Contains))
	case r.Regex != nil:
		return r.Regex.matches(name)
	case len(r.And) > 0:
		return !anyGives(r.And, name, false)
	}
	return anyGives(r.Or, name, true)
}

func anyGives(rules []rule, name string, result bool) bool {
	for i := range rules {
		if rules[i].matches(name) == result {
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
