package store

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
)

// The sizes of a page.
const (
	DefaultPageSize = 100
	MaxPageSize     = 1000
)

// Paging asks for one page of a list. Its zero value is the first page.
type Paging struct {
	Limit  int
	Cursor string
}

// Size is how many items the page may have.
func (p Paging) Size() int { return min(cmp.Or(max(p.Limit, 0), DefaultPageSize), MaxPageSize) }

// Page is part of a list. Next is the cursor of the following page, or empty on the last.
type Page[T any] struct {
	Items []T
	Next  string
}

// MapPage converts a page's items.
func MapPage[From, To any](page Page[From], convert func(From) To) Page[To] {
	items := make([]To, len(page.Items))
	for i, item := range page.Items {
		items[i] = convert(item)
	}
	return Page[To]{items, page.Next}
}

// ListByName returns a page of a query's rows, in the order of a unique text column.
func ListByName[T any](query *gorm.DB, column string, paging Paging, nameOf func(T) string) (Page[T], error) {
	after, err := paging.AfterName()
	if err != nil {
		return Page[T]{}, err
	}
	query = query.Where(column+" > ?", after).Order(column)
	return findPage(query, paging, func(row T) string { return NameCursor(nameOf(row)) })
}

// ListNewest returns a page of a query's rows, from the highest value of a unique number column down.
func ListNewest[T any](query *gorm.DB, column string, paging Paging, idOf func(T) int64) (Page[T], error) {
	if paging.Cursor != "" {
		before, err := strconv.ParseInt(paging.Cursor, 10, 64)
		if err != nil {
			return Page[T]{}, BadCursor()
		}
		query = query.Where(column+" < ?", before)
	}
	return findPage(query.Order(column+" DESC"), paging, func(row T) string { return strconv.FormatInt(idOf(row), 10) })
}

func findPage[T any](query *gorm.DB, paging Paging, cursorOf func(T) string) (Page[T], error) {
	var rows []T
	err := query.Limit(paging.Size() + 1).Find(&rows).Error
	return Cut(rows, paging, cursorOf), err
}

// Cut makes a page from the items that follow its cursor.
func Cut[T any](items []T, paging Paging, cursorOf func(T) string) Page[T] {
	size := paging.Size()
	if len(items) <= size {
		return Page[T]{Items: items}
	}
	return Page[T]{items[:size], cursorOf(items[size-1])}
}

// NameCursor makes the cursor for what follows a name.
func NameCursor(name string) string { return base64.RawURLEncoding.EncodeToString([]byte(name)) }

// AfterName reads a cursor that NameCursor made.
func (p Paging) AfterName() (string, error) {
	name, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil || p.Cursor != "" && models.CheckName("cursor", string(name)) != nil {
		return "", BadCursor()
	}
	return string(name), nil
}

// BadCursor is the error for a cursor that no page gave.
func BadCursor() error {
	return models.Invalid("cursor", "must be one that an earlier response gave, such as its next")
}

var likeEscapes = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// Matching narrows a query to rows where any of the columns contains the text, in any case.
func Matching(query *gorm.DB, text string, columns ...string) *gorm.DB {
	return like(query, text, "%", columns)
}

// MatchingWhole is Matching for the whole of a column.
func MatchingWhole(query *gorm.DB, text string, columns ...string) *gorm.DB {
	return like(query, text, "", columns)
}

func like(query *gorm.DB, text, around string, columns []string) *gorm.DB {
	if text = strings.TrimSpace(text); text == "" {
		return query
	}
	text = strings.ToLower(norm.NFC.String(models.Storable(text, models.MaxNameLength)))
	before, after := lowering(text)
	match := query.Session(&gorm.Session{NewDB: true})
	for _, column := range columns {
		match = match.Or(before+column+after+` LIKE ? ESCAPE '\'`, around+likeEscapes.Replace(text)+around)
	}
	return query.Where(match)
}

// lowering returns the SQL around a column that puts the text's letters in lower case. LOWER alone
// knows only ASCII on SQLite, and on PostgreSQL in the C locale.
func lowering(text string) (before, after string) {
	for _, letter := range text {
		if upper := unicode.ToUpper(letter); letter > unicode.MaxASCII && upper != letter && !strings.ContainsRune(after, letter) {
			before += "REPLACE("
			after += fmt.Sprintf(", '%c', '%c')", upper, letter)
		}
	}
	return "LOWER(" + before, after + ")"
}
