package source

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// flatten returns all the visible text in an element.
func flatten(node *html.Node) string {
	var text strings.Builder
	writeFlat(&text, node)
	return text.String()
}

func writeFlat(text *strings.Builder, node *html.Node) {
	if node.Type == html.TextNode {
		write(text, node.Data)
	}
	if node.Type != html.ElementNode || isUnseen(node) {
		return
	}
	var before, after string
	switch {
	case struckTags[node.Data]:
		before = " (was "
		after = ") "
	case !inlineTags[node.Data]:
		before = "\n"
		after = "\n"
	}
	text.WriteString(before)
	for child := range node.ChildNodes() {
		writeFlat(text, child)
	}
	text.WriteString(after)
}

// write keeps the digits of two elements apart, so that $49<sup>99</sup> never reads as $4999.
func write(text *strings.Builder, more string) {
	if so := text.String(); so != "" && more != "" && isDigit(so[len(so)-1]) && isDigit(more[0]) {
		text.WriteByte(' ')
	}
	text.WriteString(more)
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// hasDescendant reports whether an element has one of those tags inside it.
func hasDescendant(node *html.Node, tags ...string) bool {
	for inner := range node.Descendants() {
		if inner.Type == html.ElementNode && slices.Contains(tags, inner.Data) {
			return true
		}
	}
	return false
}
