package api

import (
	"context"
	"strconv"
	"time"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/models"
)

func (a *API) addPeople() {
	const tag = accessTag
	Handle(a, Op{Route: "POST /tenants/{tenant}/sign-in-links", ID: "create-sign-in-link", Tag: tag, Summary: "Create a single-use sign-in link for a member"}, a.createSignInLink)
	Handle(a, Op{Route: "POST /invitations", ID: "invite", Tag: tag, Summary: "Create an invitation link, where a person chooses a password", Admin: true}, a.invite)
	Handle(a, Op{Route: "GET /people", ID: "list-people", Tag: tag, Summary: "List the admins, or a tenant's members", Admin: true}, a.listPeople)
	Handle(a, Op{Route: "DELETE /people/{id}", ID: "remove-person", Tag: tag, Summary: "Remove a person's access, and revoke their keys and invitations", Admin: true}, a.removePerson)
	Handle(a, Op{Route: "DELETE /people/{id}/sessions", ID: "sign-out-person", Tag: tag, Summary: "Sign a person out everywhere", Admin: true}, a.signOutPerson)
}

type signInRequest struct {
	Email    string `json:"email"`
	ReadOnly bool   `json:"read_only,omitzero"`
}

type link struct {
	URL     string    `json:"url"`
	Expires time.Time `json:"expires_at"`
	Emailed bool      `json:"emailed,omitzero" doc:"Whether it has been queued to go by email"`
}

func (a *API) viewLink(made auth.Link) link {
	return link{URL: a.PublicURL.JoinPath(made.Path()).String(), Expires: made.Expires}
}

func (a *API) createSignInLink(ctx context.Context, r Request[InTenant, signInRequest]) (link, error) {
	made, err := a.Auth.SignInLink(ctx, r.Actor, r.Terms, r.Body.Email, r.Body.ReadOnly)
	return a.viewLink(made), err
}

type invitation struct {
	Email     string `json:"email"`
	Tenant    string `json:"tenant,omitzero" doc:"For a member"`
	ReadOnly  *bool  `json:"read_only,omitzero" doc:"If omitted, their access stays as it is, and someone new gets full access"`
	Admin     bool   `json:"admin,omitzero" doc:"In place of tenant"`
	SendEmail *bool  `json:"send_email,omitzero" doc:"False keeps it from being emailed, which it is if email is set up"`
}

func (a *API) invite(ctx context.Context, r Request[None, invitation]) (link, error) {
	// A forgotten tenant must not make an admin.
	if r.Body.Admin == (r.Body.Tenant != "") {
		return link{}, models.Invalid("tenant", "or admin is required, but not both")
	}
	terms, err := a.optionalTenant(ctx, r.Actor, r.Body.Tenant)
	if err != nil {
		return link{}, err
	}
	made, err := a.Auth.Invite(ctx, r.Actor, terms, r.Body.Email, r.Body.ReadOnly)
	answer := a.viewLink(made)
	if err == nil && (r.Body.SendEmail == nil || *r.Body.SendEmail) {
		answer.Emailed, err = a.Mailer.SendInvitation(ctx, r.Actor, made)
	}
	return answer, err
}

type peopleFilter struct {
	Searched
	Tenant string `query:"tenant" doc:"If omitted, the admins are listed"`
}

type person struct {
	ID          string    `json:"id"`
	Email       string    `json:"email"`
	ReadOnly    bool      `json:"read_only"`
	HasPassword bool      `json:"has_password"`
	UsesSSO     bool      `json:"uses_sso" doc:"Whether they have signed in by single sign-on"`
	Created     time.Time `json:"created_at"`
	LastSignIn  time.Time `json:"last_sign_in_at,omitzero"`
}

func (a *API) listPeople(ctx context.Context, r Request[peopleFilter, None]) (List[person], error) {
	tenantID, err := a.optionalTenantID(ctx, r.Actor, r.Params.Tenant)
	if err != nil {
		return List[person]{}, err
	}
	page, err := a.Auth.People(ctx, r.Actor, tenantID, r.Params.Search, r.Params.Paging())
	return ListOf(page, func(p auth.Person) person {
		return person{strconv.FormatInt(p.ID, 10), p.Email, p.ReadOnly, p.HasPassword(), p.SSOSubject != "", p.Created.Time(), p.LastSignIn.Time()}
	}), err
}

type personRemoval struct {
	ByID
	KeepKeys bool `query:"keep_keys" doc:"Keep the keys that they created working"`
}

func (a *API) removePerson(ctx context.Context, r Request[personRemoval, None]) (None, error) {
	return None{}, a.Auth.Remove(ctx, r.Actor, r.Params.Number(), r.Params.KeepKeys)
}

func (a *API) signOutPerson(ctx context.Context, r Request[ByID, None]) (None, error) {
	return None{}, a.Auth.SignOutEverywhere(ctx, r.Actor, r.Params.Number())
}
