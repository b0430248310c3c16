package store

import (
	"cmp"
	"strconv"
)

// PageAt cuts a page from a list that is whole in memory. Its cursor is a position.
func PageAt[T any](items []T, paging Paging) (Page[T], error) {
	from, err := strconv.Atoi(cmp.Or(paging.Cursor, "0"))
	if err != nil || from < 0 {
		return Page[T]{}, BadCursor()
	}
	return Cut(items[min(from, len(items)):], paging, func(T) string { return strconv.Itoa(from + paging.Size()) }), nil
}
