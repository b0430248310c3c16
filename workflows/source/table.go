package source

import (
	"cmp"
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
	case *columns == nil && (row.Parent.Data == "thead" || !holds(row, "td")):
		*columns = slices.Clone(cells)
	case len(cells) == len(*columns):
		for at := 1; at < len(cells); at++ {
			if column := (*columns)[at]; column != "" && cells[at] != "" {
				cells[at] = prose.Clip(column, longestHeading/2) + ": " + cells[at]
			}
		}
	}
	r.out.joinable = false
	r.out.add(strings.Join(slices.DeleteFunc(cells, func(cell string) bool { return cell == "" }), " | "))
}

// cellsOf is not ok for a row that lays out a page rather than holding data.
func cellsOf(row *html.Node) (cells []string, ok bool) {
	if holds(row, "table") {
		return nil, false
	}
	for cell := range row.ChildNodes() {
		if (cell.Data == "td" || cell.Data == "th") && cell.Type == html.ElementNode && !isUnseen(cell) {
			cells = append(cells, cmp.Or(prose.Tidy(flatten(cell)), iconLabel(cell)))
		}
	}
	return cells, len(cells) > 1 && !slices.ContainsFunc(cells, func(cell string) bool { return len(cell) > longestLine })
}

// iconLabel reads the tick or cross that is all that many cells of a price table hold.
func iconLabel(cell *html.Node) string {
	for node := range cell.Descendants() {
		if label := cmp.Or(attribute(node, "alt"), attribute(node, "aria-label"), attribute(node, "title")); label != "" {
			return prose.Tidy(label)
		}
	}
	return ""
}
