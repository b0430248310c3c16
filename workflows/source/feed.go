package source

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"hash/fnv"
	"html"
	"io"
	"strconv"
	"strings"
)

// entry is an RSS item or an Atom entry. The fields are lists because extensions reuse their names,
// as media:title does.
type entry struct {
	ID          string     `xml:"id"`
	GUID        string     `xml:"guid"`
	Link        string     `xml:"link"`
	Title       []feedText `xml:"title"`
	Encoded     []feedText `xml:"encoded"`
	Content     []feedText `xml:"content"`
	Description []feedText `xml:"description"`
	Summary     []feedText `xml:"summary"`
}

type feedText struct {
	Type   string `xml:"type,attr"`
	Text   string `xml:",chardata"`
	Markup string `xml:",innerxml"`
	// Child is set if the markup was not escaped, as in Atom's XHTML.
	Child *struct{} `xml:",any"`
}

// markupOf gives the first text that says anything, as HTML.
func markupOf(fields ...[]feedText) string {
	for _, field := range fields {
		for _, text := range field {
			switch {
			case text.Child != nil:
				return text.Markup
			case strings.TrimSpace(text.Text) == "":
			case text.Type == "text":
				return html.EscapeString(text.Text)
			default:
				return text.Text
			}
		}
	}
	return ""
}

// feed reads the entries of RSS 1.0, RSS 2.0 or Atom. Their dates and the feed's own are left out.
func (o *outline) feed(text string) error {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.Strict, decoder.Entity = false, xml.HTMLEntity
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	for {
		token, err := decoder.Token()
		if start, ok := token.(xml.StartElement); ok && (start.Name.Local == "item" || start.Name.Local == "entry") {
			var found entry
			if err = decoder.DecodeElement(&found, &start); err == nil {
				err = o.feedEntry(found)
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("it is not a well-formed feed: %w", err)
		}
	}
}

func (o *outline) feedEntry(found entry) error {
	var title outline
	if err := title.page(markupOf(found.Title)); err != nil {
		return err
	}
	id := fnv.New64a()
	id.Write([]byte(strings.TrimSpace(cmp.Or(found.ID, found.GUID, found.Link, markupOf(found.Title)))))
	o.entry, o.opens = strconv.FormatUint(id.Sum64(), 36), true
	o.setHeading(0, "")
	o.heading(0, textOf(title.lines))
	return o.page(markupOf(found.Encoded, found.Content, found.Description, found.Summary))
}

func textOf(lines []Line) string {
	texts := make([]string, len(lines))
	for at, line := range lines {
		texts[at] = line.Text
	}
	return strings.Join(texts, "\n")
}
