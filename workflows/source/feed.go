package source

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"regexp"
	"strconv"
	"strings"

	"github.com/mmcdole/gofeed"
)

// maxFeedElements bounds the memory that parsing takes: each element becomes a struct of several hundred bytes.
const maxFeedElements = 200_000

var (
	// xmlFeedRoot captures the root element, after whatever may precede it.
	xmlFeedRoot     = regexp.MustCompile(`^(?s:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*(?:\[.*?\])?\s*>)*(<(?:\w+:)?(?:rss|feed|RDF)[\s>/])`)
	jsonFeedVersion = regexp.MustCompile(`"version"\s*:\s*"https?:\\?/\\?/jsonfeed\.org`)
	// illegalInXML matches references to control characters, and the two non-characters. The library drops only raw controls.
	illegalInXML = regexp.MustCompile(`&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01]|6553[45])|[xX]0*(?i:[0-8bcef]|1[\da-f]|fff[ef]));|[\x{FFFE}\x{FFFF}]`)
	// htmlMarkup tells HTML from plain text that mentions a tag. Feeds' own labels are often wrong.
	htmlMarkup = regexp.MustCompile(`(?i)</[\w:-]+>|<(?:p|br|hr|li|img|div)[\s/>]|<[\w-]+ [\w-]+=|&#?\w+;`)
)

// asFeed returns the text from its root on, if it is a feed. An XML declaration is left out, as the text is already decoded.
func asFeed(text string) (feed string, ok bool) {
	if root := xmlFeedRoot.FindStringSubmatchIndex(text); root != nil {
		return text[root[2]:], true
	}
	text = strings.TrimSpace(text)
	return text, strings.HasPrefix(text, "{") && jsonFeedVersion.MatchString(text)
}

// feed reads the entries of RSS, Atom or JSON Feed. Their dates and the feed's own are left out.
func (o *outline) feed(text string) error {
	if strings.Count(text, "<")+strings.Count(text, "{") > maxFeedElements {
		return errors.New("it is a feed with too many elements to read")
	}
	if strings.HasPrefix(text, "<") {
		text = renameFormattingTags(illegalInXML.ReplaceAllString(text, ""))
		// Links are never read, and the library would parse every entry's HTML to resolve them.
		text = strings.ReplaceAll(text, "xml:base", "xml-base")
	}
	parser := gofeed.NewParser()
	parser.RSSTranslator = &gofeed.DefaultRSSTranslator{DisableContentImageScan: true}
	feed, err := parser.ParseString(text)
	if err != nil {
		return fmt.Errorf("it is not a well-formed feed: %w", err)
	}
	type entry struct{ id, title, body string }
	seen := map[entry]bool{}
	uses := map[string]int{}
	for _, item := range feed.Items {
		next := entry{id: entryID(item), title: cmp.Or(item.Title, mediaText(item, "title")), body: cmp.Or(item.Content, item.Description, mediaText(item, "description"))}
		if seen[next] {
			continue
		}
		seen[next] = true
		o.entry = next.id
		if earlier := uses[next.id]; earlier > 0 {
			o.entry += repeatedID + strconv.Itoa(earlier)
		}
		uses[next.id]++
		if err = o.feedEntry(next.title, next.body); err != nil {
			return err
		}
	}
	return nil
}

func entryID(item *gofeed.Item) string {
	id := fnv.New64a()
	id.Write([]byte(strings.TrimSpace(cmp.Or(item.GUID, item.Link, item.Title))))
	return strconv.FormatUint(id.Sum64(), 36)
}

// mediaText returns a field of Media RSS, where a video's entry may have all its text.
func mediaText(item *gofeed.Item, name string) string {
	media := item.Extensions["media"]
	if groups := media["group"]; len(groups) > 0 {
		media = groups[0].Children
	}
	if fields := media[name]; len(fields) > 0 {
		return fields[0].Value
	}
	return ""
}

func (o *outline) feedEntry(title, body string) error {
	var heading outline
	if err := heading.feedText(title); err != nil {
		return err
	}
	first := len(o.lines)
	o.setHeading(0, "")
	o.heading(0, textOf(heading.lines))
	err := o.feedText(body)
	for at := first; at < len(o.lines); at++ {
		o.lines[at].Opens = at == first
	}
	return err
}

func (o *outline) feedText(text string) error {
	if htmlMarkup.MatchString(text) {
		return o.page(text)
	}
	o.add(strings.ReplaceAll(text, "<"+renamedTag, "<"))
	return nil
}

func textOf(lines []OutlineLine) string {
	texts := make([]string, len(lines))
	for at, line := range lines {
		texts[at] = line.Text
	}
	return strings.Join(texts, "\n")
}
