// Package prose reads and shortens ordinary text by rules: its figures, its sentences, and how two
// versions of it differ.
package prose

import (
	"regexp"
	"strings"
)

// Unit is what marks a figure as more than a bare number.
type Unit uint8

// The units.
const (
	Bare Unit = iota
	Money
	Percent
)

// Figure is a number in a text, with the mark beside it.
type Figure struct {
	// Text is the figure as it was written.
	Text string
	value
}

type value struct {
	Unit   Unit
	number string
}

const currencyCodes = `USD|EUR|GBP|JPY|CHF|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|BRL`

var (
	figurePattern = regexp.MustCompile(`(\p{Sc} ?|\b(?:` + currencyCodes + `) ?)?(\d+(?:[.,]\d+)*)` +
		`(?:( ?%| per ?cent\b)|( ?\p{Sc}(?:\B|$)| ?(?:` + currencyCodes + `|dollars?|euros?|pounds?)\b|円|元))?`)
	thousands = regexp.MustCompile(`^\d{1,3}(,\d{3})+(\.\d+)?$`)
)

// Figures lists a text's figures in order.
func Figures(text string) []Figure {
	if !HasDigit(text) {
		return nil
	}
	var figures []Figure
	for _, match := range figurePattern.FindAllStringSubmatch(text, -1) {
		figure := Figure{match[0], value{Bare, plainNumber(match[2])}}
		switch {
		case match[3] != "":
			figure.Unit = Percent
		case match[1] != "" || match[4] != "":
			figure.Unit = Money
		}
		figures = append(figures, figure)
	}
	return figures
}

// plainNumber spells 1,200.00 and 1200 alike. It leaves 1.10, which may be a version, apart from 1.1.
func plainNumber(number string) string {
	if strings.Contains(number, ",") && thousands.MatchString(number) {
		number = strings.ReplaceAll(number, ",", "")
	}
	number = strings.TrimSuffix(number, ".00")
	if len(number) == 2 {
		return strings.TrimPrefix(number, "0") // A day or a month.
	}
	return number
}

// HasDigit reports whether a text can have a figure.
func HasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

// Marked lists a text's prices and percentages.
func Marked(text string) (marked []Figure) {
	for _, figure := range Figures(text) {
		if figure.Unit != Bare {
			marked = append(marked, figure)
		}
	}
	return marked
}

// Known is a set of figures.
type Known map[value]bool

// FiguresIn gathers the figures of some texts.
func FiguresIn(texts ...string) Known {
	known := Known{}
	for _, text := range texts {
		known.Add(text)
	}
	return known
}

// Add takes in a text's figures. $12 vouches for a bare 12, but 12 doesn't for $12.
func (k Known) Add(text string) {
	for _, figure := range Figures(text) {
		k[figure.value] = true
		k[value{Bare, figure.number}] = true
	}
}

// Lacks lists, as written and once each, those figures that are not in the set.
func (k Known) Lacks(figures []Figure) (lacking []string) {
	listed := Known{}
	for _, figure := range figures {
		if !k[figure.value] && !listed[figure.value] {
			listed[figure.value] = true
			lacking = append(lacking, figure.Text)
		}
	}
	return lacking
}
