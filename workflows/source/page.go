package source

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/net/html"

	"github.com/farecap/farecap/internal/prose"
)

var (
	unseenTags = setOf("head script style noscript template iframe object canvas svg video audio textarea datalist")
	inlineTags = setOf("a abbr acronym b bdi bdo big cite code data del dfn em font i img ins kbd label mark q s samp small span strike strong sub sup time tt u var wbr")
	struckTags = setOf("del s strike")

	hiddenStyle = regexp.MustCompile(`display:\s*none|visibility:\s*hidden`)
	chromeName  = regexp.MustCompile(`(?i)(?:^| )(?:navigation|contentinfo|search|nav|navbar|(?:main|sub)?menu|navheader|navfooter|breadcrumbs?|toc|skip-link|cookie-(?:banner|consent|notice))(?: |$)`)
)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for _, word := range strings.Fields(words) {
		set[word] = true
	}
	return set
}

// pageReader walks a page's tree, and ends a line at the edge of every block.
type pageReader struct {
	out  *outline
	text strings.Builder
	// inChrome is set inside navigation that was kept for its prices, so that it is searched only once.
	inChrome bool
}

func (o *outline) page(markup string) error {
	root, err := html.Parse(strings.NewReader(markup))
	if err != nil {
		return fmt.Errorf("its HTML could not be read: %w", err)
	}
	(&pageReader{out: o}).block(root)
	return nil
}

func (r *pageReader) read(node *html.Node) {
	switch tag := node.Data; {
	case node.Type == html.TextNode:
		write(&r.text, node.Data)
	case node.Type != html.ElementNode || isUnseen(node):
	case !r.inChrome && isChrome(node):
		if r.inChrome = prose.Marked(flatten(node)) != nil || holds(node, "main", "h1"); r.inChrome {
			r.read(node)
		}
		r.inChrome = false
	case struckTags[tag]:
		writeFlat(&r.text, node)
	case inlineTags[tag]:
		r.children(node)
	case len(tag) == 2 && tag[0] == 'h' && '1' <= tag[1] && tag[1] <= '6':
		r.flush()
		r.out.heading(int(tag[1]-'0'), flatten(node))
	case tag == "table":
		r.flush()
		r.rows(node, new([]string))
	case tag == "li" || tag == "article":
		r.flush()
		r.out.item(func() { r.block(node) })
	case tag == "pre":
		r.flush()
		for line := range strings.Lines(flatten(node)) {
			r.out.add(line)
		}
	default:
		r.block(node)
	}
}

func (r *pageReader) children(node *html.Node) {
	for child := range node.ChildNodes() {
		r.read(child)
	}
}

func (r *pageReader) block(node *html.Node) {
	r.flush()
	r.children(node)
	r.flush()
}

func (r *pageReader) flush() {
	r.out.add(r.text.String())
	r.text.Reset()
}

func isUnseen(node *html.Node) bool {
	for _, attribute := range node.Attr {
		if attribute.Key == "hidden" || attribute.Key == "style" && hiddenStyle.MatchString(attribute.Val) {
			return true
		}
	}
	return unseenTags[node.Data]
}

func isChrome(node *html.Node) bool {
	if node.Data == "footer" {
		for ancestor := range node.Ancestors() {
			if ancestor.Data == "main" || ancestor.Data == "article" || ancestor.Data == "section" {
				return false
			}
		}
		return true
	}
	names := attribute(node, "role") + " " + attribute(node, "class")
	return node.Data == "nav" || node.Data != "body" && node.Data != "html" && chromeName.MatchString(names)
}

func attribute(node *html.Node, name string) string {
	for _, attribute := range node.Attr {
		if attribute.Key == name {
			return attribute.Val
		}
	}
	return ""
}
