package source

import (
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/farecap/farecap/internal/prose"
)

// rows reads each row of a table as one line, with its cells named by their columns:
// "Price | Basic: $10 | Pro: $49".
func (r *pageReader) rows(parent *html.Node, columns *[]string) {
	for node := range parent.ChildNodes() {
		switch {
		case node.Type != html.ElementNode || isUnseen(node):
		case node.Data == "tr":
			r.row(node, columns)
		case node.Data == "caption":
			r.block(node)
		default:
			r.rows(node, columns)
		}
	}
}

func (r *pageReader) row(row *html.Node, columns *[]string) {
	cells, ok := cellsOf(row)
	switch {
	case !ok:
		r.block(row)
		return
	case *columns == nil && (row.Parent.Data == "thead" || isHeaderRow(row, cells)):
		*columns = slices.Clone(cells)
	case len(cells) == len(*columns):
		for at := 1; at < len(cells); at++ {
			if column := (*columns)[at]; column != "" && cells[at] != "" {
				cells[at] = prose.Clip(column, maxHeadingLength/2) + ": " + cells[at]
			}
		}
	default:
		markGaps(cells)
	}
	r.out.joinable = false
	r.out.add(strings.Join(slices.DeleteFunc(cells, func(cell string) bool { return cell == "" }), " | "))
}

// isHeaderRow allows for the empty <td> in the corner of many tables.
func isHeaderRow(row *html.Node, cells []string) bool {
	dataCells := 0
	for cell := range row.ChildNodes() {
		if cell.Type == html.ElementNode && cell.Data == "td" {
			dataCells++
		}
	}
	return dataCells == 0 || dataCells == 1 && cells[0] == "" && hasDescendant(row, "th")
}

// markGaps keeps a value's place in a row whose columns have no names, so that its move to another column is a change.
func markGaps(cells []string) {
	valueFollows := false
	for at := len(cells) - 1; at > 0 && cells[0] != ""; at-- {
		if cells[at] != "" {
			valueFollows = true
		} else if valueFollows {
			cells[at] = "–"
		}
	}
}

// cellsOf is not ok for a row that lays out a page rather than holding data.
func cellsOf(row *html.Node) (cells []string, ok bool) {
	if hasDescendant(row, "table") {
		return nil, false
	}
	for cell := range row.ChildNodes() {
		if (cell.Data == "td" || cell.Data == "th") && cell.Type == html.ElementNode && !isUnseen(cell) {
			cells = append(cells, textOrIcon(cell))
		}
	}
	return cells, len(cells) > 1 && !slices.ContainsFunc(cells, func(cell string) bool { return len(cell) > maxLineLength })
}

// definitions reads a list of terms as "SSO: Yes". A long definition is read as a block of its own.
func (r *pageReader) definitions(parent *html.Node, term *string) {
	for node := range parent.ChildNodes() {
		switch {
		case node.Type != html.ElementNode || isUnseen(node):
		case node.Data == "div" && !hasDescendant(node, "dl"):
			r.definitions(node, term)
		case node.Data == "dt":
			r.flush()
			*term = strings.TrimSuffix(textOrIcon(node), ":")
			if shortDefinition(nextElement(node)) == "" {
				r.out.add(*term)
			}
		case *term != "" && shortDefinition(node) != "":
			r.out.add(prose.Clip(*term, maxLineLength/2) + ": " + shortDefinition(node))
		default:
			r.read(node)
		}
	}
}

// shortDefinition returns the text of a <dd> that fits on its term's line, or else nothing.
func shortDefinition(node *html.Node) string {
	const maxLength = 200
	if node == nil || node.Data != "dd" || isUnseen(node) || hasDescendant(node, "dl", "table") {
		return ""
	}
	if text := textOrIcon(node); len(text) <= maxLength {
		return text
	}
	return ""
}

func nextElement(node *html.Node) *html.Node {
	next := node.NextSibling
	for next != nil && next.Type != html.ElementNode {
		next = next.NextSibling
	}
	return next
}
