package source

import (
	"cmp"
	"regexp"
	"strings"

	"golang.org/x/net/html"

	"github.com/farecap/farecap/internal/prose"
)

// The words for a tick and a cross that have no label.
const (
	yes = "Yes"
	no  = "No"
)

var (
	yesAnswers = setOf("yes included available supported unlimited check checkmark tick ✓ ✔ ✔️ ✅")
	noAnswers  = setOf("no not-included excluded unavailable not-available not-supported none cross ✗ ✘ ✕ × ❌")
	tickName   = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:check(?:mark)?|tick)(?:$|[^a-z])`)
	crossName  = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:cross|xmark|times|close|minus)(?:$|[^a-z])|(?:lucide|icon|bi|fa|circle)-x\b`)
)

func answerKey(text string) string { return strings.ReplaceAll(strings.ToLower(text), " ", "-") }

// isAnswer is true of "Yes" and "Not included", which mean nothing without the feature that they follow.
func isAnswer(text string) bool {
	const maxLength = len("not supported")
	return len(text) <= maxLength && (yesAnswers[answerKey(text)] || noAnswers[answerKey(text)])
}

func isIcon(node *html.Node) bool {
	return node.Type == html.ElementNode && (node.Data == "svg" || node.Data == "img" || node.FirstChild == nil && (node.Data == "i" || node.Data == "span"))
}

// ownLabel returns what a screen reader would say of an element that has no text.
func ownLabel(node *html.Node) string {
	label := cmp.Or(attribute(node, "alt"), attribute(node, "aria-label"), attribute(node, "title"))
	for child := range node.ChildNodes() {
		if label == "" && child.Type == html.ElementNode && child.Data == "title" && child.FirstChild != nil {
			label = child.FirstChild.Data
		}
	}
	return prose.Tidy(label)
}

// iconLabel reads the tick or cross that is all that many cells of a price table hold: by its label, or else by its name.
func iconLabel(cell *html.Node) string {
	named := ""
	for node := range cell.Descendants() {
		if label := ownLabel(node); label != "" {
			return label
		}
		if named == "" && (isIcon(node) || node.Data == "use") {
			named = answerByName(node)
		}
	}
	return cmp.Or(ownLabel(cell), named)
}

func answerByName(icon *html.Node) string {
	names := strings.Join([]string{attribute(icon, "class"), attribute(icon, "data-icon"), attribute(icon, "href"), attribute(icon, "src")}, " ")
	switch {
	case tickName.MatchString(names):
		return yes
	case crossName.MatchString(names):
		return no
	}
	return ""
}

// isCrossedOut reports whether a list item begins with a cross, as a feature that a plan lacks does.
func isCrossedOut(item *html.Node) bool {
	for node := range item.Descendants() {
		switch {
		case node.Type == html.TextNode && strings.TrimSpace(node.Data) != "":
			return false
		case isIcon(node):
			return noAnswers[answerKey(ownLabel(node))] || answerByName(node) == no
		}
	}
	return false
}

// textOrIcon returns an element's text or, if it has none, what its icon says.
func textOrIcon(node *html.Node) string {
	if text := prose.Tidy(flatten(node)); text != "" {
		return text
	}
	return iconLabel(node)
}
