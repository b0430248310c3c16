package handlers

import (
	"context"
	"io"
	"net/url"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/views"
)

const rowsPerPage = 50

// Request is one request, with its viewer and, for a POST, its form.
type Request struct {
	echo.Context
	views.Viewer
	Ctx  context.Context
	Form *views.Form

	panel  *Panel
	status int
}

// Param returns a part of the path as it was named. Echo unescapes only some paths itself.
func (r *Request) Param(name string) string {
	value := r.Context.Param(name)
	if unescaped, err := url.PathUnescape(value); err == nil && r.URL.RawPath != "" {
		return unescaped
	}
	return value
}

// ID returns a part of the path that is a row's number. Anything else is 0, which no row has.
func (r *Request) ID(name string) int64 {
	id, _ := strconv.ParseInt(r.Param(name), 10, 64)
	return id
}

// Paging returns the page of a list that the address asks for.
func (r *Request) Paging() store.Paging {
	return store.Paging{Limit: rowsPerPage, Cursor: r.QueryParam("cursor")}
}

// Tenant finds a tenant that the viewer may read, and makes the page about it. With no slug it
// is a member's own, and nil for an admin.
func (r *Request) Tenant(slug string) (*models.Terms, error) {
	if slug == "" {
		return r.Own, nil
	}
	r.About = slug
	return r.panel.Tenants.Find(r.Ctx, r.Actor, slug)
}

// File returns the content of an uploaded file.
func (r *Request) File(name string) ([]byte, error) {
	file, _, err := r.Request().FormFile(name)
	r.Form.Values.Set(name, "")
	if err != nil {
		return nil, models.Invalid(name, "needs a file")
	}
	defer file.Close()
	return io.ReadAll(file)
}

func (r *Request) fromScript() bool { return r.Request().Header.Get("HX-Request") != "" }
