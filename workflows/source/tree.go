package source

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

const (
	// maxTags bounds a page's tree to about 150 MiB.
	maxTags = 600_000
	// renamedTag is the prefix that renameFormattingTags adds.
	renamedTag = "x-"
)

var (
	formattingTags = setOf("a b big code em font i nobr s small strike strong tt u")
	// streamedID matches the id of a block that React sent late, such as S:0, with any prefix that the app chose.
	streamedID = regexp.MustCompile(`^(.*)S:([0-9a-f]+)$`)
)

// parseTree returns a page's tree as a browser would show it, with the blocks that the server streamed in their places.
func parseTree(markup string) (*html.Node, error) {
	if strings.Count(markup, "<") > maxTags {
		return nil, errors.New("it has too many HTML elements to read")
	}
	root, err := html.Parse(strings.NewReader(renameFormattingTags(markup)))
	if err != nil {
		return nil, fmt.Errorf("its HTML could not be read: %w", err)
	}
	var streamed []*html.Node
	placeholders := map[string]*html.Node{}
	for node := range root.Descendants() {
		if node.Type != html.ElementNode {
			continue
		}
		node.Data = strings.TrimPrefix(node.Data, renamedTag)
		switch id := attribute(node, "id"); {
		case !strings.Contains(id, ":"):
		case node.Data == "template":
			placeholders[id] = node
		case streamedID.MatchString(id):
			streamed = append(streamed, node)
		}
	}
	for _, block := range streamed {
		placeStreamed(block, placeholders)
	}
	return root, nil
}

// renameFormattingTags turns <b> into <x-b>, and so on. HTML's rules copy each unclosed formatting element into
// every later paragraph, with which a few kilobytes can become gigabytes of tree.
func renameFormattingTags(markup string) string {
	const maxNameLength = len("strong")
	var renamed strings.Builder
	renamed.Grow(len(markup))
	for piece := range strings.SplitAfterSeq(markup, "<") {
		rest := strings.TrimPrefix(piece, "/")
		renamed.WriteString(piece[:len(piece)-len(rest)])
		end := strings.IndexAny(rest[:min(len(rest), maxNameLength+1)], " \t\r\n\f/>")
		if renamed.Len() > 0 && end > 0 && formattingTags[strings.ToLower(rest[:end])] {
			renamed.WriteString(renamedTag)
		}
		renamed.WriteString(rest)
	}
	return renamed.String()
}

// placeStreamed does what React's inline script would: it moves a hidden block to its placeholder, in place of
// the "Loading…" that follows that. A block with no placeholder is shown where it is.
func placeStreamed(block *html.Node, placeholders map[string]*html.Node) {
	id := attribute(block, "id")
	placeholder, isBoundary := placeholders[streamedID.ReplaceAllString(id, "${1}B:$2")]
	if !isBoundary {
		placeholder = placeholders[streamedID.ReplaceAllString(id, "${1}P:$2")]
	}
	if placeholder == nil || !canMove(block, placeholder) {
		block.Attr = nil
		return
	}
	delete(placeholders, attribute(placeholder, "id"))
	if isBoundary {
		removeFallback(placeholder)
	}
	for _, child := range slices.Collect(block.ChildNodes()) {
		block.RemoveChild(child)
		placeholder.Parent.InsertBefore(child, placeholder)
	}
}

// canMove keeps the tree free of cycles, and shallow enough to walk.
func canMove(block, placeholder *html.Node) bool {
	const maxDepth = 512
	depth := 0
	for ancestor := range placeholder.Ancestors() {
		depth++
		if ancestor == block || depth > maxDepth {
			return false
		}
	}
	return depth > 0
}

// removeFallback removes what stands between a boundary's placeholder and its closing <!--/$-->.
func removeFallback(placeholder *html.Node) {
	nested := 0
	for node := placeholder.NextSibling; node != nil; node = placeholder.NextSibling {
		switch isComment := node.Type == html.CommentNode; {
		case isComment && node.Data == "/$" && nested == 0:
			return
		case isComment && node.Data == "/$":
			nested--
		case isComment && strings.HasPrefix(node.Data, "$"):
			nested++
		}
		placeholder.Parent.RemoveChild(node)
	}
}
