package offline

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/farecap/farecap/internal/prose"
)

// condense tells a passage whose old lines start with "- " and whose new ones start with "+ ".
func condense(text string) string {
	var before, after strings.Builder
	for line := range strings.Lines(text) {
		if old, ok := strings.CutPrefix(line, "- "); ok {
			before.WriteString(old)
		} else if added, ok := strings.CutPrefix(line, "+ "); ok {
			after.WriteString(added)
		}
	}
	if !strings.HasPrefix(text, "Section:") || before.Len()+after.Len() == 0 {
		return gist(text)
	}
	return prose.Revision{Old: before.String(), New: after.String()}.Describe()
}

var numbered = regexp.MustCompile(`(?m)^(\d+)\. (.*)`)

func classify(text string) string {
	var grades []string
	for _, item := range numbered.FindAllStringSubmatch(text, -1) {
		grades = append(grades, item[1]+" "+grade(item[2]))
	}
	if grades == nil {
		return grade(gist(text))
	}
	return strings.Join(grades, "\n")
}

func grade(change string) string {
	if prose.Weighty(change) {
		return "red"
	}
	return "yellow"
}

var graded = regexp.MustCompile(`(?m)^- \[(red|yellow)\] (.*?): (.*)`)

func draft(text string) string {
	lists := map[string]string{}
	for _, item := range graded.FindAllStringSubmatch(text, maxItems) {
		lists[item[1]] += fmt.Sprintf("- **%s**: %s\n", prose.Markdown(item[2]), prose.Markdown(item[3]))
	}
	var sections []string
	if lists["red"] != "" {
		sections = append(sections, "## Needs attention\n\n"+lists["red"])
	}
	if lists["yellow"] != "" {
		sections = append(sections, "## Worth knowing\n\n"+lists["yellow"])
	}
	return cmp.Or(strings.Join(sections, "\n"), gist(text))
}

// maxItems bounds the changes that a draft lists, and the records that an agent works through.
const maxItems = 200

func critique(text string) string {
	changes, written, found := strings.Cut(text, "\nDraft:\n")
	if !found || strings.TrimSpace(written) == "" {
		return "FAIL: there is no draft to check."
	}
	if invented := prose.FiguresIn(changes).Lacks(prose.Figures(written)); invented != nil {
		return "FAIL: these figures are not among the changes: " + strings.Join(invented, ", ")
	}
	return "PASS"
}
