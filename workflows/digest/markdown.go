package digest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/farecap/farecap/internal/prose"
)

// markdown is the digest: the draft, then every change that the draft doesn't tell, so that none is lost
// whatever a model wrote. With no draft it is the digest by rules.
func (b *brief) markdown(draft string) string {
	var red, yellow []change
	figures := prose.FiguresIn(draft)
	words := prose.Words(draft)
	for _, c := range b.Changes {
		switch {
		case draft != "" && c.toldBy(figures, words):
		case c.Red && draft == "":
			red = append(red, c)
		default:
			yellow = append(yellow, c)
		}
	}
	parts := []string{draft, section("Also changed", yellow)}
	if draft == "" {
		parts = []string{section("Needs attention", red), section("Worth knowing", yellow)}
	}
	return strings.Join(slices.DeleteFunc(append(parts, b.notes()...), func(part string) bool { return part == "" }), "\n\n") + "\n"
}

// toldBy errs towards no: that only lists a change twice.
func (c *change) toldBy(figures prose.Known, words map[string]bool) bool {
	before, after := c.Figures()
	own := prose.Words(c.Summary)
	share := 80
	if before != nil && after != nil {
		share = 33
	}
	return figures.Lacks(slices.Concat(before, after, prose.Figures(c.Summary))) == nil && 100*prose.Shared(own, words) >= share*len(own) &&
		(len(own) > 0 || len(after) > 0)
}

func section(title string, changes []change) string {
	if changes == nil {
		return ""
	}
	var names []string
	bySource := map[string][]change{}
	for _, c := range changes {
		name := c.sources()
		if bySource[name] == nil {
			names = append(names, name)
		}
		bySource[name] = append(bySource[name], c)
	}
	text := "## " + title
	for _, name := range names {
		text += "\n\n### " + prose.Markdown(name) + "\n" + bullets(bySource[name])
	}
	return text
}

// bullets names a heading once for all the changes in a row that stand under it.
func bullets(changes []change) string {
	var text strings.Builder
	for at, c := range changes {
		follows := at > 0 && changes[at-1].Under == c.Under
		leads := at+1 < len(changes) && changes[at+1].Under == c.Under
		switch heading := "\n- **" + prose.Markdown(c.Under) + "**"; {
		case c.Under == "":
			text.WriteString("\n- ")
		case follows:
			text.WriteString("\n  - ")
		case leads:
			text.WriteString(heading + "\n  - ")
		default:
			text.WriteString(heading + ": ")
		}
		text.WriteString(prose.Markdown(c.Summary))
	}
	return text.String()
}

func (b *brief) notes() (notes []string) {
	switch {
	case len(b.Changes) > 0 || b.Read == 0:
	case len(b.Unread) == 0:
		notes = append(notes, "Nothing changed since the last digest.")
	default:
		notes = append(notes, fmt.Sprintf("Only %d of %d sources could be read. Nothing is new in what was read.", b.Read, b.Read+len(b.Unread)))
	}
	if b.Left > 0 {
		notes = append(notes, fmt.Sprintf("> This digest could fit only %d changes. The other %d are left for the next run.", len(b.Changes), b.Left))
	}
	for _, unread := range b.Unread {
		notes = append(notes, "> **"+prose.Markdown(unread.Name)+"** could not be read: "+prose.Markdown(unread.Problem)+".")
	}
	return notes
}
