// Package cors lets pages on other sites call the gateway and the API. Neither reads cookies, so no response
// allows credentials, and a page can do nothing without a key.
package cors

import (
	"net/http"
	"strings"
)

// AnyOrigin allows pages on every site.
const AnyOrigin = "*"

// Origin returns the origin of the page that sent a request, or "" if no page on another site did.
func Origin(r *http.Request) string {
	if values := r.Header["Origin"]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// Allow lets pages on an origin use the methods, and read the response with all its headers. It reports whether the
// request was a preflight, which it answers.
func Allow(w http.ResponseWriter, r *http.Request, origin string, methods ...string) (answered bool) {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", origin)
	if origin != AnyOrigin {
		header.Add("Vary", "Origin")
	}
	if r.Method != http.MethodOptions {
		header.Set("Access-Control-Expose-Headers", "*")
		return false
	}
	header.Set("Access-Control-Allow-Methods", strings.Join(methods, ", "))
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	header.Set("Access-Control-Max-Age", "7200")
	w.WriteHeader(http.StatusNoContent)
	return true
}
