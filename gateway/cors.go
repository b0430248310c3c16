package gateway

import (
	"net/http"

	"github.com/farecap/farecap/internal/cors"
)

// allowBrowsers lets a page on any site call with a key that it was given, and reports whether it has answered a
// preflight request.
func allowBrowsers(w http.ResponseWriter, r *http.Request) (answered bool) {
	return cors.Origin(r) != "" && cors.Allow(w, r, cors.AnyOrigin, http.MethodGet, http.MethodPost, http.MethodDelete)
}
