package handlers

import (
	"net/http"
	"strings"
	"time"
)

const (
	sessionCookie = "farecap_session"
	flashCookie   = "farecap_flash"
	secretCookie  = "farecap_secret"
	zoneCookie    = "farecap_zone"
	// ssoCookiePrefix is followed by an attempt's state.
	ssoCookiePrefix = "farecap_sso_"
)

// SessionToken is the session that a request names, or nothing.
func SessionToken(request *http.Request) string { return cookieIn(request, sessionCookie) }

func (r *Request) cookie(name string) string { return cookieIn(r.Request(), name) }

func cookieIn(request *http.Request, name string) string {
	cookie, err := request.Cookie(name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

func (r *Request) setCookie(name, value string, life time.Duration) {
	r.setCookieAt("/", name, value, life)
}

// setCookieAt is Lax, not Strict: an app's sign-in link arrives from another site.
func (r *Request) setCookieAt(path, name, value string, life time.Duration) {
	r.SetCookie(&http.Cookie{
		Name: name, Value: value, Path: path, MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: strings.HasPrefix(r.Origin, "https:"), SameSite: http.SameSiteLaxMode,
	})
}
