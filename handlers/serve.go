package handlers

import (
	"errors"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/views"
)

// The most that a form may hold. Only one with a file may be large.
const (
	maxFormBytes   = 4 << 20
	maxUploadBytes = 16 << 20
)

// transferTime is how long a form may take to arrive, and a page to leave.
const transferTime = time.Minute

// serve is the way in for every page: it checks the origin, finds the viewer and shows any error.
func (p *Panel) serve(handler Handler) echo.HandlerFunc {
	return func(c echo.Context) error {
		r := &Request{Context: c, panel: p, Ctx: c.Request().Context()}
		r.Viewer = views.Viewer{Zone: time.UTC, Now: p.Store.Clock(), URL: c.Request().URL, Origin: p.Origin}
		r.Reloadable = c.Request().Method == http.MethodGet
		err := p.identify(r)
		switch {
		case p.origins.Check(c.Request()) != nil:
			err = models.Errorf(models.Forbidden, "That form was sent from another site, so nothing was done.")
		case err != nil:
			// The form is read all the same, so that the error's page can keep what was typed.
			err = withForm(func(*Request) error { return err })(r)
		default:
			err = handler(r)
		}
		if err != nil {
			return r.fail(err)
		}
		return nil
	}
}

// identify leaves the zero Actor if there is no session. A key is no way into the panel.
func (p *Panel) identify(r *Request) error {
	if token := r.cookie(sessionCookie); token != "" {
		actor, err := p.Auth.SessionActor(r.Ctx, token)
		if err == nil && actor.Kind == models.Member {
			r.Own, err = p.Tenants.Terms(r.Ctx, actor.TenantID)
		}
		if err != nil && !models.Is(err, models.Unauthorized) {
			return err
		}
		r.Actor = actor
	}
	// Zones are cached by name, so each must have only one.
	if zone, err := models.Zone(path.Clean(r.cookie(zoneCookie))); err == nil {
		r.Zone = zone
	} else if r.Own != nil {
		r.Zone = r.Own.Calendar.Zone
	}
	return nil
}

// signedIn sends strangers to the sign-in page.
func signedIn(handler Handler) Handler {
	return func(r *Request) error {
		switch {
		case r.Actor.Kind != "":
			return withForm(handler)(r)
		case r.fromScript():
			return r.NoContent(http.StatusUnauthorized)
		case r.Request().Method == http.MethodPost:
			return withForm(keepUnsentForm)(r)
		case r.URL.RequestURI() != "/":
			return r.Redirect(http.StatusSeeOther, views.WithQuery("/sign-in", "next", r.URL.RequestURI()))
		}
		return r.Redirect(http.StatusSeeOther, "/sign-in")
	}
}

// withForm reads what a POST sent before its handler runs.
func withForm(handler Handler) Handler {
	return func(r *Request) error {
		if request := r.Request(); request.Method == http.MethodPost {
			if err := readForm(r.Response(), request); err != nil {
				return err
			}
			r.Form = &views.Form{Action: r.URL.EscapedPath(), Values: request.PostForm}
		}
		return handler(r)
	}
}

// readForm parses a body of limited size.
func readForm(w http.ResponseWriter, request *http.Request) (err error) {
	limit := int64(maxFormBytes)
	if strings.HasPrefix(request.Header.Get("Content-Type"), "multipart/") {
		limit = maxUploadBytes
	}
	control := http.NewResponseController(w)
	if err = control.SetReadDeadline(time.Now().Add(transferTime)); err != nil {
		return err
	}
	// Left in place, the deadline would cancel a slow handler's context.
	defer func() { err = errors.Join(err, control.SetReadDeadline(time.Time{})) }()
	request.Body = http.MaxBytesReader(w, request.Body, limit)
	if err = request.ParseForm(); err == nil {
		err = request.ParseMultipartForm(limit)
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return models.Errorf(models.TooLarge, "The form is too large. The maximum is %d MiB.", limit>>20)
	}
	if err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return models.Errorf(models.InvalidRequest, "That form could not be read. Reload the page and try again.")
	}
	return nil
}
