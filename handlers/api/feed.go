package api

import (
	"context"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/reports"
)

func (a *API) addFeed() {
	Handle(a, Op{Route: "GET /entries", ID: "list-all-entries", Tag: billingTag, Summary: "Follow all tenants' entries, without skipping any", Admin: true}, a.listFeed)
}

type feedQuery struct {
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
	Cursor string `query:"cursor" maxLength:"2000" doc:"The value of cursor, or of next, from an earlier page"`
}

type feedEntry struct {
	Tenant string `json:"tenant" doc:"With seq, it identifies the entry"`
	Run    string `json:"run" doc:"Empty for an entry that belongs to no run"`
	KeyID  string `json:"key_id,omitzero" doc:"The key that made the call"`
	entry
}

type feedPage struct {
	List[feedEntry]
	Cursor string `json:"cursor" doc:"Where this page ends, even if it is the last. Store it, and send it later to get the entries that came since"`
}

func viewFeedEntry(e reports.FeedEntry) feedEntry {
	view := feedEntry{Tenant: e.Tenant, Run: e.Run, entry: viewEntry(e.Entry)}
	view.User = e.User
	if e.Spender.KeyID != 0 {
		view.KeyID = models.KeyAccountName(e.Spender.KeyID)
	}
	return view
}

func (a *API) listFeed(ctx context.Context, r Request[feedQuery, None]) (feedPage, error) {
	page, err := a.Reports.Feed(ctx, r.Actor, store.Paging{Limit: r.Params.Limit, Cursor: r.Params.Cursor})
	return feedPage{ListOf(page.Page, viewFeedEntry), page.Cursor}, err
}
