package handlers

import (
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/farecap/farecap/views"
)

// revealedSecret is the content of the secret cookie, which only the session that made it can read.
type revealedSecret struct {
	Session string
	Secret  views.Secret
}

// Reveal ends an action by going to a page that shows a new key or link, once. The secret travels
// in an encrypted cookie, so that it is stored nowhere and a reload doesn't make another.
func (r *Request) Reveal(secret views.Secret, path string) error {
	content, err := json.Marshal(revealedSecret{Session: r.cookie(sessionCookie), Secret: secret})
	if err != nil {
		return err
	}
	r.setCookie(secretCookie, r.panel.Store.Vault.Seal(string(content)), time.Minute)
	return r.Redirect(http.StatusSeeOther, path)
}

// takeSecret returns the secret that the last request revealed, or nil, and forgets it.
func (r *Request) takeSecret() *views.Secret {
	sealed := r.cookie(secretCookie)
	if sealed == "" {
		return nil
	}
	r.setCookie(secretCookie, "", -time.Second)
	var revealed revealedSecret
	content, err := r.panel.Store.Vault.Open(sealed)
	if err != nil || json.Unmarshal([]byte(content), &revealed) != nil || revealed.Session != r.cookie(sessionCookie) {
		return nil
	}
	return &revealed.Secret
}
