package store

import "strings"

// Sum is SQL for the sum of an expression, as 0 where there are no rows.
func Sum(expression string) string { return "COALESCE(SUM(" + expression + "), 0)" }

// SumsOf selects the Sum of each column under its own name.
func SumsOf(columns ...string) string {
	sums := make([]string, len(columns))
	for index, column := range columns {
		sums[index] = Sum(column) + " AS " + column
	}
	return strings.Join(sums, ", ")
}
