package source

import (
	"cmp"
	"regexp"
	"strings"

	"golang.org/x/net/html"

	"github.com/farecap/farecap/internal/prose"
)

var (
	unseenTags = setOf("head script style noscript template iframe object canvas svg video audio textarea datalist")
	inlineTags = setOf("a abbr acronym b bdi bdo big cite code data del dfn em font i img ins kbd label mark nobr q s samp small span strike strong sub sup time tt u var wbr")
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
	// itemStarts has the index of each list item's first line, and items counts the items that were read.
	itemStarts map[int]bool
	items      int
	// answer is the label of a tick or a cross in the current block, which is read if the block has no text.
	answer string
	inItem bool
}

func (o *outline) page(markup string) error {
	root, err := parseTree(markup)
	if err != nil {
		return err
	}
	reader := pageReader{out: o, itemStarts: map[int]bool{}}
	reader.block(root)
	return nil
}

func (r *pageReader) read(node *html.Node) {
	switch tag := node.Data; {
	case node.Type == html.TextNode:
		write(&r.text, node.Data)
	case !r.inItem && isIcon(node) && isAnswer(ownLabel(node)):
		r.answer = ownLabel(node)
	case node.Type != html.ElementNode || isUnseen(node):
	case !r.inChrome && isChrome(node):
		r.inChrome = prose.Marked(flatten(node)) != nil || hasDescendant(node, "main", "h1")
		if r.inChrome {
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
	case tag == "dl":
		r.definitions(node, new(string))
	case tag == "li":
		r.listItem(node)
	case tag == "article":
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
	var cards []card
	for child := range node.ChildNodes() {
		from := len(r.out.lines)
		itemsBefore := r.items
		r.read(child)
		// A list's first item is not the name of what wraps the list.
		isNamed := child.Data == "li" || !r.itemStarts[from]
		if lines := len(r.out.lines) - from; isNamed && 2 <= lines && lines <= maxCardLines {
			cards = append(cards, card{node: child, from: from, to: from + lines, hasList: r.items > itemsBefore})
		}
	}
	r.out.nameCards(cards)
}

func (r *pageReader) listItem(node *html.Node) {
	r.flush()
	first := len(r.out.lines)
	wasInItem := r.inItem
	r.inItem = true
	r.out.item(func() { r.block(node) })
	r.inItem = wasInItem
	if first == len(r.out.lines) {
		return
	}
	r.items++
	r.itemStarts[first] = true
	if isCrossedOut(node) {
		r.out.lines[first].Text += " (not included)"
	}
}

func (r *pageReader) block(node *html.Node) {
	r.flush()
	r.children(node)
	r.flush()
}

func (r *pageReader) flush() {
	r.out.add(cmp.Or(strings.TrimSpace(r.text.String()), r.answer))
	r.text.Reset()
	r.answer = ""
}

// isUnseen is false of a closed tab or fold, such as the yearly prices, which a visitor opens with a click.
func isUnseen(node *html.Node) bool {
	for _, attr := range node.Attr {
		if attr.Key == "hidden" && attr.Val != "until-found" || attr.Key == "style" && hiddenStyle.MatchString(attr.Val) {
			return attribute(node, "role") != "tabpanel"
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
