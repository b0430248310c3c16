package api

import "net/http"

// Refuse answers for the API, when a request is turned away before it gets there.
func (a *API) Refuse(w http.ResponseWriter, r *http.Request, err error) {
	if !a.allowBrowsers(w, r) {
		writeProblem(w, problemOf(w, r, err))
	}
}
