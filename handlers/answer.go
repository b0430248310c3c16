package handlers

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/a-h/templ"

	"github.com/farecap/farecap/alerts"
	"github.com/farecap/farecap/internal/requestid"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/views"
)

// Show renders a page.
func (r *Request) Show(page templ.Component) error {
	if !r.fromScript() {
		r.fillFrame()
	}
	if r.Posted != nil && r.IsBlocked() {
		r.Posted.OmitBlockedReason()
	}
	ctx := views.With(r.Ctx, &r.Viewer)
	// The summary of a refused form stands above the fields whose labels it uses, so a first pass finds those.
	if r.Posted != nil {
		if err := page.Render(ctx, io.Discard); err != nil {
			return err
		}
	}
	var html bytes.Buffer
	if err := page.Render(ctx, &html); err != nil {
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
		r.Secret = r.takeSecret()
		r.fillNotices()
		r.fillSidebar()
	}
}

func (r *Request) fillSidebar() {
	r.InUse, _ = r.panel.Reports.FeaturesInUse(r.Ctx, r.Actor)
	stripe, _ := r.panel.Billing.Connection(r.Ctx, r.Actor) // A member is refused.
	r.UsesStripe = stripe.HasKey || stripe.Meter != ""
}

func (r *Request) fillNotices() {
	query := alerts.Query{TenantID: r.Actor.TenantID, OnlyNew: true, Paging: store.Paging{Limit: views.MaxAlertsCounted}}
	unseen, _ := r.panel.Alerts.List(r.Ctx, r.Actor, query)
	r.NewAlerts = len(unseen.Items)
	r.Halted, _ = r.panel.Tenants.Halted(r.Ctx)
}

// Done ends an action by going to a page, which then says what was done.
func (r *Request) Done(path, flash string) error {
	const maxFlashLength = 600
	r.setCookie(flashCookie, base64.RawURLEncoding.EncodeToString([]byte(models.Storable(flash, maxFlashLength))), time.Minute)
	return r.Redirect(http.StatusSeeOther, path)
}

// RerenderForm shows the page of a refused form once more, with what was typed and what is wrong. An
// error that is not the form's fault gets a page of its own.
func (r *Request) RerenderForm(err error, page Handler) error {
	fault := models.AsError(err)
	if fault.Code == models.Internal || fault.Code == models.Forbidden || fault.Code == models.NotFound {
		return err
	}
	r.Form.Refuse(err)
	r.status = fault.Code.Status()
	r.Posted = r.Form
	return page(r)
}

// refuseFilter shows a fault in a list's filter beside its field, and leaves any other error as it is.
func (r *Request) refuseFilter(err error) error {
	if !models.Is(err, models.InvalidValue) {
		return err
	}
	fault := models.AsError(err)
	r.status = fault.Code.Status()
	r.Reloadable = false
	r.Posted = &views.Form{Message: "That filter can’t be used."}
	r.Posted.Refuse(err)
	return nil
}

// Finish calls RerenderForm if there is an error, and otherwise Done.
func (r *Request) Finish(err error, page Handler, path, flash string) error {
	if err != nil {
		r.Form.SavedAt = path
		return r.RerenderForm(err, page)
	}
	return r.Done(path, flash)
}

// Save runs a form's operation. If some field could not be read it is only a dry run, which finds
// what is wrong with the others.
func (r *Request) Save(operation func(context.Context) error) error {
	unreadable := r.Form.Err()
	if unreadable == nil {
		return operation(r.Ctx)
	}
	return errors.Join(unreadable, operation(store.DryRun(r.Ctx)))
}

// fail is the one place where errors become pages.
func (r *Request) fail(err error) error {
	fault := models.AsError(err)
	if r.Ctx.Err() != nil {
		return nil
	}
	if fault.Code == models.Internal {
		// The route, not the address: a link's token is a secret.
		slog.Error("a page failed", requestid.Attr(r.Response().Header()), "route", r.Path(), "error", fault.Cause)
	}
	if r.Response().Committed {
		// A download that broke off must not look whole.
		panic(http.ErrAbortHandler)
	}
	r.Response().Header().Del("Content-Disposition")
	r.status = fault.Code.Status()
	r.Posted = nil
	var unsent *views.UnsentForm
	if r.status >= http.StatusInternalServerError {
		unsent = r.formToResend()
	}
	return r.Show(views.Fault(fault, unsent))
}
