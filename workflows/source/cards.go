package source

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/farecap/farecap/internal/prose"
)

const (
	maxCardLines = 80
	maxCardName  = 60
)

// badge matches the ribbon above a plan's name, which moves from plan to plan.
var badge = regexp.MustCompile(`(?i)popular|recommended|best (?:value|deal|seller)|^new!?$|^save\b|% off`)

// card is an element that may be one of a row of plans, and the lines that it added.
type card struct {
	node     *html.Node
	from, to int
	hasList  bool
}

// nameCards marks the lines of sibling elements that are plans' cards with their card's name, where headings
// don't already tell them apart. Without that, a feature that moves between plans would look like text that only moved.
func (o *outline) nameCards(siblings []card) {
	if len(siblings) < 2 || !o.areCards(siblings) {
		return
	}
	cardsUnder := map[string]int{}
	for _, c := range siblings {
		counted := map[string]bool{}
		for _, line := range o.lines[c.from+1 : c.to] {
			if !counted[line.Under] {
				counted[line.Under] = true
				cardsUnder[line.Under]++
			}
		}
	}
	for _, c := range siblings {
		lines := o.lines[c.from:c.to]
		named := slices.IndexFunc(lines, func(line OutlineLine) bool { return !badge.MatchString(line.Text) })
		if named < 0 {
			continue
		}
		name := cardName(lines[named].Text)
		for at := named + 1; at < len(lines); at++ {
			if lines[at].Card == "" && cardsUnder[lines[at].Under] > 1 {
				lines[at].Card = name
			}
		}
	}
}

// areCards is true if two of the elements have a price or a list, or if two in a row have the same class.
func (o *outline) areCards(siblings []card) bool {
	offers := 0
	for at, c := range siblings {
		if class := attribute(c.node, "class"); at > 0 && class != "" && class == attribute(siblings[at-1].node, "class") {
			return true
		}
		if c.hasList || slices.ContainsFunc(o.lines[c.from:c.to], func(line OutlineLine) bool { return prose.Marked(line.Text) != nil }) {
			offers++
		}
	}
	return offers >= 2
}

// cardName leaves out the price, so that a card keeps its name when that changes. A sentence is no name.
func cardName(text string) string {
	if prices := prose.Marked(text); prices != nil {
		text, _, _ = strings.Cut(text, prices[0].Text)
	}
	if len(text) > maxCardName {
		return ""
	}
	return strings.Trim(text, " :–—-|")
}
