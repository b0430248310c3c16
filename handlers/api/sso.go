package api

import (
	"context"

	"github.com/farecap/farecap/auth"
)

func (a *API) addSSO() {
	const tag = accessTag
	Handle(a, Op{Route: "GET /sso", ID: "get-sso", Tag: tag, Summary: "Read the single sign-on settings", Admin: true}, a.getSSO)
	Handle(a, Op{Route: "PUT /sso", ID: "put-sso", Tag: tag, Summary: "Set up or change single sign-on", Admin: true}, a.putSSO)
	Handle(a, Op{Route: "DELETE /sso", ID: "delete-sso", Tag: tag, Summary: "Turn single sign-on off, and passwords on", Admin: true}, a.deleteSSO)
}

func (a *API) getSSO(ctx context.Context, r Request[None, None]) (auth.SSOStatus, error) {
	return a.Auth.SSO(ctx, r.Actor)
}

func (a *API) putSSO(ctx context.Context, r Request[None, auth.SSOChange]) (auth.SSOStatus, error) {
	return a.Auth.SaveSSO(ctx, r.Actor, r.Body)
}

func (a *API) deleteSSO(ctx context.Context, r Request[None, None]) (None, error) {
	return None{}, a.Auth.DeleteSSO(ctx, r.Actor)
}
