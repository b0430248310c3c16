package gateway

import (
	"net/http"

	"github.com/farecap/farecap/internal/cors"
)

var browserPolicy = cors.Policy{
	Methods: "GET, POST",
	ExposedHeaders: "Farecap-Run, Farecap-Model, Farecap-Decision, Farecap-Output-Limit, Farecap-Waited-Ms, Farecap-Charge-Usd, " +
		"Farecap-Remaining-Usd, Farecap-Error, Farecap-Limit, Request-Id, X-Request-Id, Retry-After, Retry-After-Ms, X-Should-Retry",
}

// allowBrowsers lets a page on any site call with a key that it was given, and reports whether it has answered a
// preflight request.
func allowBrowsers(w http.ResponseWriter, r *http.Request) (answered bool) {
	return cors.Origin(r) != "" && browserPolicy.Allow(w, r, cors.AnyOrigin)
}
