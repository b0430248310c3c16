package billing

import (
	"cmp"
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
	MaxLinkFileBytes = 1 << 20
	MaxLinks         = 2000
)

// ReadLinks reads a CSV as a spreadsheet saves it. The header is the first row that has the columns
// tenant and stripe_customer, whatever separates them. bill_from is optional, and others are ignored.
func ReadLinks(file io.Reader) ([]Link, error) {
	raw, err := io.ReadAll(io.LimitReader(file, MaxLinkFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > MaxLinkFileBytes {
		return nil, models.Errorf(models.TooLarge, "The file is larger than 1 MiB. Keep only the columns tenant and stripe_customer.")
	}
	decoded, _, err := transform.Bytes(textunicode.BOMOverride(textunicode.UTF8.NewDecoder()), raw)
	if err != nil {
		return nil, err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(norm.NFC.String(string(decoded)))
	for _, separator := range ",;\t|" {
		rows := csv.NewReader(strings.NewReader(text))
		rows.Comma = separator
		rows.FieldsPerRecord = -1
		rows.LazyQuotes = true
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
			return links, readSlashedDates(links)
		case err != nil:
			return nil, models.Invalid("file", "is not valid CSV: %v", err)
		}
		link := Link{Tenant: cell(row, header, "tenant"), Customer: cell(row, header, "stripecustomer"), BillFrom: plainDate(cell(row, header, "billfrom"))}
		if link.Tenant+link.Customer == "" || slices.Equal(columnNames(row), header) {
			continue
		}
		if len(links) == MaxLinks {
			return nil, models.Errorf(models.TooLarge, "The file has more than %d rows. Split it.", MaxLinks)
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

// dateLayouts are spreadsheets' ways to write a date that have one reading. 1/2/2027 has two: see readSlashedDates.
var dateLayouts = []string{"2006/1/2", "2006-1-2 15:04:05", "2.1.2006", "2 Jan 2006", "2-Jan-2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006"}

func plainDate(text string) string {
	for _, layout := range dateLayouts {
		if day, isDay := parseDay(layout, text); isDay {
			return day
		}
	}
	return text
}

func parseDay(layout, text string) (string, bool) {
	day, err := time.Parse(layout, text)
	return day.Format(time.DateOnly), err == nil && day.Equal(day.Truncate(24*time.Hour))
}

// slashedDay reads a date such as 28/12/2026, in the order 2/1 or 1/2.
func slashedDay(order, text string) (string, bool) {
	for _, rest := range []string{"/2006", "/06", "/2006 15:04", "/2006 15:04:05", "/06 15:04"} {
		if day, isDay := parseDay(order+rest, text); isDay {
			return day, true
		}
	}
	return "", false
}

// readSlashedDates rewrites dates such as 28/12/2026 if the file as a whole has only one reading: a spreadsheet
// saves every date in one order, so one day above 12 settles all the others.
func readSlashedDates(links []Link) error {
	var dayFirst, monthFirst, ambiguous *Link
	for at := range links {
		link := &links[at]
		european, isEuropean := slashedDay("2/1", link.BillFrom)
		american, isAmerican := slashedDay("1/2", link.BillFrom)
		switch {
		case isEuropean && !isAmerican:
			dayFirst = link
		case isAmerican && !isEuropean:
			monthFirst = link
		case european != american:
			ambiguous = link
		}
	}
	order := "2/1"
	switch {
	case dayFirst != nil && monthFirst != nil:
		return models.Invalid("file", "has the day first in %s, on line %d, and the month first in %s, on line %d. Write dates as 2027-01-15",
			dayFirst.BillFrom, dayFirst.Line, monthFirst.BillFrom, monthFirst.Line)
	case monthFirst != nil:
		order = "1/2"
	case dayFirst == nil && ambiguous != nil:
		order = ""
	}
	for at := range links {
		link := &links[at]
		day, isDay := slashedDay(cmp.Or(order, "2/1"), link.BillFrom)
		if other, _ := slashedDay("1/2", link.BillFrom); isDay && order == "" && day != other {
			link.problem = "The date " + link.BillFrom + " could have the day or the month first, and no other date in the file says which. Write it as 2027-01-15."
		} else if isDay {
			link.BillFrom = day
		}
	}
	return nil
}
