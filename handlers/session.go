package handlers

import "net/http"

// SessionToken is the session that a request names, or nothing.
func SessionToken(request *http.Request) string {
	cookie, err := request.Cookie(sessionCookie)
	if err != nil {
		return ""
	}
	return cookie.Value
}
