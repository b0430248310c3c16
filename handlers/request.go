package handlers

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"github.com/farecap/farecap/alerts"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/views"
)

const (
	sessionCookie = "farecap_session"
	flashCookie   = "farecap_flash"
	zoneCookie    = "farecap_zone"
	rowsPerPage   = 50
)

// Request is one request, with its viewer and, for a POST, its form.
type Request struct {
	echo.Context
	views.Viewer
	Ctx  context.Context
	Form *views.Form

	panel  *Panel
	status int
}

// Param gives a part of the path as it was named. Echo unescapes only some paths itself.
func (r *Request) Param(name string) string {
	value := r.Context.Param(name)
	if unescaped, err := url.PathUnescape(value); err == nil && r.URL.RawPath != "" {
		return unescaped
	}
	return value
}

// ID gives a part of the path that is a row's number. Anything else is 0, which no row has.
func (r *Request) ID(name string) int64 {
	id, _ := strconv.ParseInt(r.Param(name), 10, 64)
	return id
}

// Paging gives the page of a list that the address asks for.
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

// File gives the content of an uploaded file.
func (r *Request) File(name string) ([]byte, error) {
	file, _, err := r.Request().FormFile(name)
	r.Form.Values.Set(name, "")
	if err != nil {
		return nil, models.Invalid(name, "needs a file")
	}
	defer file.Close()
	return io.ReadAll(file)
}

// Show renders a page.
func (r *Request) Show(page templ.Component) error {
	if !r.fromScript() {
		r.fillFrame()
	}
	var html bytes.Buffer
	if err := page.Render(views.With(r.Ctx, &r.Viewer), &html); err != nil {
		return err
	}
	if err := http.NewResponseController(r.Response()).SetWriteDeadline(time.Now().Add(transferTime)); err != nil {
		return err
	}
	return r.HTMLBlob(cmp.Or(r.status, http.StatusOK), html.Bytes())
}

// showUnless renders a page unless reading its data failed.
func (r *Request) showUnless(err error, page templ.Component) error {
	if err != nil {
		return err
	}
	return r.Show(page)
}

// fillFrame reads what surrounds every page. If the database fails, the page says so by itself.
func (r *Request) fillFrame() {
	if flash, _ := base64.RawURLEncoding.DecodeString(r.cookie(flashCookie)); len(flash) > 0 {
		r.Flash = string(flash)
		r.setCookie(flashCookie, "", -time.Second)
	}
	if r.Actor.Kind != "" {
		query := alerts.Query{TenantID: r.Actor.TenantID, OnlyNew: true, Paging: store.Paging{Limit: views.MostAlertsCounted}}
		unseen, _ := r.panel.Alerts.List(r.Ctx, r.Actor, query)
		r.NewAlerts = len(unseen.Items)
		r.Halted, _ = r.panel.Tenants.Halted(r.Ctx)
	}
}

// Done ends an action by going to a page, which then says what was done.
func (r *Request) Done(path, flash string) error {
	const longestFlash = 600
	r.setCookie(flashCookie, base64.RawURLEncoding.EncodeToString([]byte(models.Storable(flash, longestFlash))), time.Minute)
	return r.Redirect(http.StatusSeeOther, path)
}

// Again shows the page of a refused form once more, with what was typed and what is wrong. An
// error that is not the form's fault gets a page of its own.
func (r *Request) Again(err error, page Handler) error {
	fault := models.AsError(err)
	if fault.Code == models.Internal || fault.Code == models.Forbidden || fault.Code == models.NotFound {
		return err
	}
	r.Form.Refuse(fault)
	r.status, r.Posted = fault.Code.Status(), r.Form
	return page(r)
}

// Finish is Again if there is an error, and otherwise Done.
func (r *Request) Finish(err error, page Handler, path, flash string) error {
	if err != nil {
		return r.Again(err, page)
	}
	return r.Done(path, flash)
}

// Reveal shows a page under a secret that was just made, and that is kept nowhere.
func (r *Request) Reveal(secret views.Secret, page Handler) error {
	r.Secret = &secret
	return page(r)
}

func (r *Request) fromScript() bool { return r.Request().Header.Get("HX-Request") != "" }

func (r *Request) cookie(name string) string {
	cookie, err := r.Cookie(name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie is Lax, not Strict: an app's sign-in link arrives from another site.
func (r *Request) setCookie(name, value string, life time.Duration) {
	r.SetCookie(&http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: strings.HasPrefix(r.Origin, "https:"), SameSite: http.SameSiteLaxMode,
	})
}
