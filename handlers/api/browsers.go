package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/internal/cors"
	"github.com/farecap/farecap/models"
)

func (a *API) addBrowserOrigins() {
	const tag = accessTag
	Handle(a, Op{Route: "GET /browser-origins", ID: "get-browser-origins", Tag: tag, Summary: "List the sites whose pages may read from the API", Admin: true}, a.getBrowserOrigins)
	Handle(a, Op{Route: "PUT /browser-origins", ID: "put-browser-origins", Tag: tag, Summary: "Replace the list of those sites", Admin: true}, a.putBrowserOrigins)
}

func (a *API) getBrowserOrigins(ctx context.Context, r Request[None, None]) (auth.BrowserOrigins, error) {
	return a.Auth.BrowserOrigins(ctx, r.Actor)
}

func (a *API) putBrowserOrigins(ctx context.Context, r Request[None, auth.BrowserOriginsChange]) (auth.BrowserOrigins, error) {
	return a.Auth.SetBrowserOrigins(ctx, r.Actor, r.Body)
}

// checkOrigin refuses a request from a page on a site that is not listed.
func (a *API) checkOrigin(r *http.Request) error {
	origin := cors.Origin(r)
	if origin == "" {
		return nil
	}
	allowed, err := a.Auth.AllowsOrigin(r.Context(), origin)
	if err == nil && !allowed {
		return models.Errorf(models.Forbidden, "Pages on %s may not read from this API. An admin can add it to the browser origins, on the Keys page.",
			models.Storable(origin, models.MaxNameLength))
	}
	return err
}

// allowBrowsers lets a page on a listed site read the response to a GET. That includes an error, so that the page can
// tell when its key has expired. It reports whether it has answered a preflight request.
func (a *API) allowBrowsers(w http.ResponseWriter, r *http.Request) (answered bool) {
	origin := cors.Origin(r)
	if origin == "" {
		return false
	}
	method := r.Method
	isPreflight := method == http.MethodOptions
	if isPreflight {
		method = r.Header.Get("Access-Control-Request-Method")
	}
	err := a.checkOrigin(r)
	if err == nil && method != http.MethodGet {
		err = models.Errorf(models.Forbidden, "A page on another site may only make GET requests.")
	}
	if err == nil {
		return cors.Allow(w, r, origin, http.MethodGet)
	}
	if isPreflight {
		writeProblem(w, problemOf(w, r, err))
	}
	return isPreflight
}

// getsThatWrite lists the GET calls that can change something. Reading a paid checkout grants its credit.
var getsThatWrite = []string{"get-checkout"}

// admitReader lets a reader key make only the calls that change nothing, and from no page but a listed site's.
func (a *API) admitReader(op Op, r *http.Request) error {
	if r.Method != http.MethodGet && r.Method != http.MethodHead || slices.Contains(getsThatWrite, op.ID) {
		return models.Errorf(models.Forbidden, "A reader key can only read.")
	}
	return a.checkOrigin(r)
}
