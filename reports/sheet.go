package reports

import (
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Export writes a CSV file, a part at a time. Whatever could refuse it has been checked by the time that it exists.
type Export func(io.Writer) error

// column is one column of a CSV of T.
type column[T any] struct {
	name string
	cell func(T) string
}

// formula matches where a spreadsheet would start one: at a cell's start, or after what other locales split cells at.
var formula = regexp.MustCompile(`(^|[;\t\r\n])([\s"]*[-=+@＝＋－＠])`)

// textColumn keeps users' text from running as a formula, by an apostrophe.
func textColumn[T any](name string, value func(T) string) column[T] {
	return column[T]{name, func(row T) string { return formula.ReplaceAllString(value(row), "$1'$2") }}
}

func moneyColumn[T any](name string, value func(T) budget.Money) column[T] {
	return column[T]{name, func(row T) string { return value(row).String() }}
}

func countColumn[T any](name string, value func(T) int64) column[T] {
	return column[T]{name, func(row T) string { return strconv.FormatInt(value(row), 10) }}
}

func timeColumn[T any](name string, value func(T) models.Time) column[T] {
	return column[T]{name, func(row T) string { return value(row).Time().Format(time.RFC3339) }}
}

// withCost adds the cost column for admins. Others' files don't have it at all.
func withCost[T any](actor models.Actor, columns []column[T], cost func(T) *budget.Money) []column[T] {
	if !actor.IsAdmin() {
		return columns
	}
	return append(columns, column[T]{"cost_usd", func(row T) string {
		if amount := cost(row); amount != nil {
			return amount.String()
		}
		return ""
	}})
}

// export calls next until it says that there is no more. No database connection is held while a slow reader reads.
func export[T any](columns []column[T], next func() (rows []T, more bool, err error)) Export {
	return func(w io.Writer) error {
		// Without the byte order mark, Excel reads UTF-8 as the local code page.
		if _, err := io.WriteString(w, "\ufeff"); err != nil {
			return err
		}
		sheet := csv.NewWriter(w)
		cells := make([]string, len(columns))
		write := func(cell func(column[T]) string) {
			for at, column := range columns {
				cells[at] = cell(column)
			}
			_ = sheet.Write(cells) // The writer keeps its error, which is checked below.
		}
		write(func(c column[T]) string { return c.name })
		for {
			rows, more, err := next()
			if err != nil {
				return err
			}
			for _, row := range rows {
				write(func(c column[T]) string { return c.cell(row) })
			}
			sheet.Flush()
			if !more || sheet.Error() != nil {
				return sheet.Error()
			}
		}
	}
}
