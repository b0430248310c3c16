package views

import (
	"bytes"
	"context"
	"io"

	"github.com/a-h/templ"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// markdown has no parser for HTML or for <links>, so both stay text.
var markdown = goldmark.New(
	goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewThematicBreakParser(), 1), util.Prioritized(parser.NewListParser(), 2),
			util.Prioritized(parser.NewListItemParser(), 3), util.Prioritized(parser.NewCodeBlockParser(), 4),
			util.Prioritized(parser.NewATXHeadingParser(), 5), util.Prioritized(parser.NewFencedCodeBlockParser(), 6),
			util.Prioritized(parser.NewBlockquoteParser(), 7), util.Prioritized(parser.NewParagraphParser(), 8),
		),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 1), util.Prioritized(parser.NewLinkParser(), 2), util.Prioritized(parser.NewEmphasisParser(), 3),
		),
	)),
	goldmark.WithExtensions(extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignNone))),
)

// Markdown renders text that a model, or someone else's page, may have written. It loads nothing, links
// only to the web, and keeps its headings below a card's.
func Markdown(source string) templ.Component {
	return templ.ComponentFunc(func(_ context.Context, w io.Writer) error {
		raw := []byte(source)
		document := markdown.Parser().Parse(text.NewReader(raw))
		tame(document, new(int))
		return markdown.Renderer().Render(w, raw, document)
	})
}

// tame counts headings' levels from the first one's, which it keeps in top.
func tame(parent ast.Node, top *int) {
	for node := parent.FirstChild(); node != nil; {
		tame(node, top)
		next := node.NextSibling()
		switch node := node.(type) {
		case *ast.Heading:
			if *top == 0 {
				*top = node.Level
			}
			node.Level = 3 + min(max(node.Level-*top, 0), 1)
		case *ast.Image:
			unwrap(node)
		case *ast.Link:
			node.SetAttributeString("rel", "nofollow noreferrer")
			if !isWebAddress(node.Destination) {
				unwrap(node)
			}
		}
		node = next
	}
}

func isWebAddress(address []byte) bool {
	return bytes.HasPrefix(address, []byte("https://")) || bytes.HasPrefix(address, []byte("http://"))
}

// unwrap leaves a node's text in its place.
func unwrap(node ast.Node) {
	parent := node.Parent()
	for node.HasChildren() {
		parent.InsertBefore(parent, node, node.FirstChild())
	}
	parent.RemoveChild(parent, node)
}
