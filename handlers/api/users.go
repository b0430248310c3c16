package api

import (
	"context"
	"strings"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/reports"
)

func (a *API) addUsers() {
	const tag, path = "End users", "/tenants/{tenant}/users"
	Handle(a, Op{Route: "GET " + path, ID: "list-users", Tag: tag, Summary: "Rank a tenant's end users by spend, or by nearness to their caps"}, a.listUsers)
	Handle(a, Op{Route: "GET " + path + "/{user}", ID: "get-user", Tag: tag, Summary: "Read what an end user has spent and has left"}, a.getUser)
	Handle(a, Op{Route: "PUT " + path + "/{user}", ID: "put-user", Tag: tag, Summary: "Set an end user's own caps, or suspend them", Admin: true}, a.putUser)
	handleCSV(a, Op{Route: "GET " + path + ".csv", ID: "export-users", Tag: tag, Summary: "Export a tenant's end users"}, "users", a.exportUsers)
}

type endUser struct {
	ID         string        `json:"id" doc:"Empty for the calls that name no user, which share one allowance"`
	Day        *budget.Money `json:"max_usd_per_day" doc:"The user's own cap, or null if the policy's applies"`
	Month      *budget.Money `json:"max_usd_per_month"`
	Suspended  bool          `json:"suspended"`
	Today      allowance     `json:"day"`
	ThisMonth  allowance     `json:"month" doc:"The tenant's current billing period"`
	Held       budget.Money  `json:"held_usd" doc:"For calls in progress"`
	Total      budget.Money  `json:"spent_total_usd"`
	LastActive time.Time     `json:"last_active_at,omitzero"`
}

// allowance is where a user stands in one day or period.
type allowance struct {
	Spent     budget.Money  `json:"spent_usd" doc:"Includes unconfirmed amounts, which count against the cap"`
	Cap       *budget.Money `json:"cap_usd" doc:"The cap in force, or null if there is none"`
	Remaining *budget.Money `json:"remaining_usd" doc:"The cap less what is spent and held"`
	Resets    time.Time     `json:"resets_at"`
}

func viewUser(u reports.User) endUser {
	return endUser{
		ID: u.Name, Day: u.Own.Day, Month: u.Own.Month, Suspended: u.Suspended, Held: u.Held, Total: u.Total, LastActive: u.LastAt.Time(),
		Today:     allowance{u.Day.Used, u.Cap(budget.Day), u.Left(budget.Day), u.Day.End.Time()},
		ThisMonth: allowance{u.Month.Used, u.Cap(budget.Month), u.Left(budget.Month), u.Month.End.Time()},
	}
}

type userFilter struct {
	InTenant
	Searched
	Sort reports.UserOrder `query:"sort" enum:"month,day,limit,name" default:"month" doc:"limit puts first those who have used the largest part of a cap"`
}

func (a *API) listUsers(ctx context.Context, r Request[userFilter, None]) (List[endUser], error) {
	page, err := a.Reports.Users(ctx, r.Actor, r.Terms, reports.UserFilter{Search: r.Params.Search, Order: r.Params.Sort}, r.Params.Paging())
	return ListOf(page, viewUser), err
}

// OfUser are the parameters of a path under /tenants/{tenant}/users/{user}.
type OfUser struct {
	InTenant
	User string `path:"user" doc:"As in Farecap-User. Write a slash in it as %2F"`
}

// name leaves out spaces at the ends, as a header does.
func (p OfUser) name() string { return strings.TrimSpace(p.User) }

func (a *API) getUser(ctx context.Context, r Request[OfUser, None]) (endUser, error) {
	user, err := a.Reports.User(ctx, r.Actor, r.Terms, r.Params.name())
	return viewUser(user), err
}

func (a *API) putUser(ctx context.Context, r Request[OfUser, ledger.UserChange]) (endUser, error) {
	if err := a.Ledger.SetUser(ctx, r.Actor, r.Terms, r.Params.name(), r.Body); err != nil {
		return endUser{}, err
	}
	return a.getUser(ctx, Request[OfUser, None]{Actor: r.Actor, Terms: r.Terms, Params: r.Params})
}

func (a *API) exportUsers(ctx context.Context, r Request[InTenant, None]) (reports.Export, error) {
	return a.Reports.ExportUsers(ctx, r.Actor, r.Terms)
}
