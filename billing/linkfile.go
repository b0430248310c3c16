package billing

import (
	"encoding/csv"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"github.com/farecap/farecap/models"
)

// The limits of a file of links.
const (
	LargestLinkFile = 1 << 20
	MostLinks       = 2000
)

// ReadLinks reads a CSV as a spreadsheet saves it. The header is the first row that has the columns
// tenant and stripe_customer, whatever separates them. bill_from is optional, and others are ignored.
func ReadLinks(file io.Reader) ([]Link, error) {
	raw, err := io.ReadAll(io.LimitReader(file, LargestLinkFile+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > LargestLinkFile {
		return nil, models.Errorf(models.TooLarge, "The file is larger than 1 MiB. Keep only the columns tenant and stripe_customer.")
	}
	decoded, _, err := transform.Bytes(textunicode.BOMOverride(textunicode.UTF8.NewDecoder()), raw)
	if err != nil {
		return nil, err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(norm.NFC.String(string(decoded)))
	for _, separator := range ",;\t|" {
		rows := csv.NewReader(strings.NewReader(text))
		rows.Comma, rows.FieldsPerRecord, rows.LazyQuotes = separator, -1, true
		if header := findHeader(rows); header != nil {
			return readRows(rows, header)
		}
	}
	return nil, models.Invalid("file", "needs a header row with the columns tenant and stripe_customer, and must be saved as CSV in UTF-8")
}

func findHeader(rows *csv.Reader) []string {
	for {
		row, err := rows.Read()
		if err != nil {
			return nil
		}
		if row = columnNames(row); slices.Contains(row, "tenant") && slices.Contains(row, "stripecustomer") {
			return row
		}
	}
}

// columnNames makes "Stripe Customer", "stripe-customer" and "stripe_customer_id" alike.
func columnNames(row []string) (names []string) {
	for _, cell := range row {
		words := strings.FieldsFunc(strings.ToLower(cell), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		names = append(names, strings.Replace(strings.Join(words, ""), "customerid", "customer", 1))
	}
	return names
}

func readRows(rows *csv.Reader, header []string) (links []Link, err error) {
	for _, name := range []string{"tenant", "stripecustomer", "billfrom"} {
		if slices.Contains(header[slices.Index(header, name)+1:], name) {
			return nil, models.Invalid("file", "has two columns for the same thing: keep one each of tenant, stripe_customer and bill_from")
		}
	}
	for {
		row, err := rows.Read()
		switch {
		case err == io.EOF && len(links) == 0:
			return nil, models.Invalid("file", "has no rows under its header")
		case err == io.EOF:
			return links, nil
		case err != nil:
			return nil, models.Invalid("file", "is not valid CSV: %v", err)
		}
		link := Link{Tenant: cell(row, header, "tenant"), Customer: cell(row, header, "stripecustomer"), BillFrom: plainDate(cell(row, header, "billfrom"))}
		if link.Tenant+link.Customer == "" || slices.Equal(columnNames(row), header) {
			continue
		}
		if len(links) == MostLinks {
			return nil, models.Errorf(models.TooLarge, "The file has more than %d rows. Split it.", MostLinks)
		}
		link.Line, _ = rows.FieldPos(0)
		links = append(links, link)
	}
}

func cell(row, header []string, column string) string {
	at := slices.Index(header, column)
	if at < 0 || at >= len(row) {
		return ""
	}
	// Quotes are left over where a space came between the separator and a quoted cell.
	return strings.TrimFunc(row[at], func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || r == '"' })
}

// dateLayouts are spreadsheets' ways to write a date that have one reading. 1/2/2027 has two, and is refused later.
var dateLayouts = []string{"2006/1/2", "2006-1-2 15:04:05", "2.1.2006", "2 Jan 2006", "2-Jan-2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006"}

func plainDate(text string) string {
	for _, layout := range dateLayouts {
		if day, err := time.Parse(layout, text); err == nil && day.Equal(day.Truncate(24*time.Hour)) {
			return day.Format(time.DateOnly)
		}
	}
	return text
}
