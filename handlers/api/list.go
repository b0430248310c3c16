package api

import (
	"strings"
	"time"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Paged are the parameters of a list. Embed it to add filters.
type Paged struct {
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
	Cursor string `query:"cursor" maxLength:"2000" doc:"The value of next from the previous page"`
}

// Paging returns the page that was asked for.
func (p Paged) Paging() store.Paging { return store.Paging{Limit: p.Limit, Cursor: p.Cursor} }

// Searched are the parameters of a list that can be searched.
type Searched struct {
	Paged
	Search string `query:"search" maxLength:"200"`
}

// List is a page of a list.
type List[T any] struct {
	Items []T     `json:"items"`
	Next  *string `json:"next" doc:"The cursor of the following page, or null on the last"`
}

// ListOf renders a page.
func ListOf[Row, T any](page store.Page[Row], render func(Row) T) List[T] {
	list := List[T]{Items: store.MapPage(page, render).Items}
	if page.Next != "" {
		list.Next = &page.Next
	}
	return list
}

// AsIs is the rendering of a row that is already in the API's shape.
func AsIs[T any](row T) T { return row }

// During are the parameters of a span of time.
type During struct {
	From string `query:"from" doc:"A date in the tenant's zone, or an RFC 3339 time"`
	To   string `query:"to" doc:"The end of the range, exclusive, in the same format as from"`
}

// Span reads the parameters. An end that is not given is zero.
func (d During) Span(zone *time.Location) (span models.Span, err error) {
	read := func(field, text string, into *models.Time) {
		// A query turns the + of an offset into a space.
		if text = strings.TrimSpace(text); text != "" && err == nil {
			*into, err = models.ParseTime(field, strings.ReplaceAll(text, " ", "+"), zone)
		}
	}
	read("from", d.From, &span.Start)
	read("to", d.To, &span.End)
	if err == nil && span.End != 0 && span.End < span.Start {
		err = models.Invalid("to", "must not be before from")
	}
	return span, err
}
