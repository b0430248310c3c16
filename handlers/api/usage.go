package api

import (
	"context"
	"strings"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/reports"
)

func (a *API) addUsage() {
	Handle(a, Op{Route: "GET /tenants/{tenant}/usage", ID: "get-usage", Tag: tenantsTag, Summary: "Sum a tenant's or a user's spend, in all or in groups"}, a.getUsage)
	Handle(a, Op{Route: "GET /tenants/{tenant}/budget", ID: "get-budget", Tag: tenantsTag, Summary: "List every limit, with what is used and left, and when it resets"}, a.getBudget)
}

// ForUser are the parameters of a call about a tenant, or about one of its end users.
type ForUser struct {
	InTenant
	User string `query:"user" doc:"One end user. A key that is bound to a user always gets that user"`
}

// errBlankUser keeps a visitor whose id is missing from getting what is meant for the whole tenant.
func errBlankUser() error {
	return models.Invalid("user", "must not be blank. Leave it out to mean the whole tenant")
}

// namedUser returns the user that the query names, or "" if it has no such parameter.
func (p ForUser) namedUser(ctx context.Context) (string, error) {
	user := strings.TrimSpace(p.User)
	if user == "" && ctx.Value(callerKey{}).(caller).request.URL.Query().Has("user") {
		return "", errBlankUser()
	}
	return user, nil
}

type usageQuery struct {
	ForUser
	During
	GroupBy reports.Grouping `query:"group_by" enum:"day,user,task,model,key"`
	Limit   int              `query:"limit" minimum:"1" maximum:"1000" default:"1000" doc:"The most groups on a page"`
	Cursor  string           `query:"cursor" maxLength:"2000" doc:"The value of next from the previous page of groups"`
}

// UsageSums are the figures of a usage report, and of each of its groups.
type UsageSums struct {
	Calls        int64         `json:"calls" doc:"Entries of model calls"`
	Charge       budget.Money  `json:"charge_usd"`
	Cost         *budget.Money `json:"cost_usd,omitzero" doc:"Returned to admins only"`
	PossibleLoss *budget.Money `json:"possible_loss_usd,omitzero" doc:"For admins: what calls that ended without usage may have cost beyond cost_usd"`
	Held         budget.Money  `json:"held_usd"`
	Unconfirmed  budget.Money  `json:"unconfirmed_usd"`
	Owed         budget.Money  `json:"owed_usd" doc:"Before credits"`
	Credited     budget.Money  `json:"credited_usd" doc:"Credits that come off an invoice"`
	Refunded     budget.Money  `json:"refunded_usd" doc:"Refunds of runs that went back to the prepaid balance"`
	Exported     budget.Money  `json:"exported_usd" doc:"Accepted by Stripe. It belongs to a day, but to no user, task, model or key"`
}

type usage struct {
	UsageSums
	Groups []usageGroup `json:"groups,omitzero" doc:"With group_by, in the order of their keys. The groups of all pages add up to the totals"`
	Next   string       `json:"next,omitzero" doc:"The cursor of the following page of groups, if there is one"`
}

type usageGroup struct {
	Key string `json:"key" doc:"A date in the tenant's zone, a user, a task, a model or a key's id. Empty for amounts that have none"`
	UsageSums
}

func viewUsage(u reports.Usage) UsageSums {
	return UsageSums{
		Calls: u.Calls, Charge: u.Charge, Cost: u.Cost, PossibleLoss: u.PossibleLoss, Held: u.Held,
		Unconfirmed: u.Unconfirmed, Owed: u.Owed, Credited: u.Credited, Refunded: u.Refunded, Exported: u.Exported,
	}
}

func (a *API) getUsage(ctx context.Context, r Request[usageQuery, None]) (usage, error) {
	span, err := r.Params.Span(r.Terms.Calendar.Zone)
	if err != nil {
		return usage{}, err
	}
	user, err := r.Params.namedUser(ctx)
	if err != nil {
		return usage{}, err
	}
	query := reports.UsageQuery{Span: span, User: user, GroupBy: r.Params.GroupBy}
	report, err := a.Reports.GroupedUsage(ctx, r.Actor, r.Terms, query, store.Paging{Limit: r.Params.Limit, Cursor: r.Params.Cursor})
	answer := usage{UsageSums: viewUsage(report.Total), Next: report.Groups.Next}
	if query.GroupBy != "" {
		answer.Groups = store.MapPage(report.Groups, func(group reports.UsageGroup) usageGroup {
			return usageGroup{group.Key, viewUsage(group.Usage)}
		}).Items
	}
	return answer, err
}

type budgetReport struct {
	User      string        `json:"user,omitzero"`
	Enforced  bool          `json:"enforced" doc:"False on an observe-only plan, whose limits refuse nothing"`
	Suspended bool          `json:"suspended" doc:"True while all calls are refused, because of a halt or a suspension of the tenant or the user"`
	Limits    []budgetLimit `json:"limits"`
}

type budgetLimit struct {
	Name      string          `json:"name" doc:"As in a policy, or balance for prepaid credit"`
	Label     string          `json:"label" doc:"The name that the panel shows"`
	Subject   budget.Subject  `json:"subject" enum:"run,tenant,user,key,balance"`
	Interval  budget.Interval `json:"interval,omitzero" enum:"day,month,minute,open"`
	Unit      string          `json:"unit" enum:"usd,turns,tokens,tool_calls,risk_units,irreversible_calls,runs,seconds,calls"`
	Limit     string          `json:"limit" doc:"A decimal string, as are used, held and remaining"`
	Used      *string         `json:"used" doc:"Includes unconfirmed amounts. Null for a limit that each run, or each user, has separately"`
	Held      *string         `json:"held" doc:"For calls in progress"`
	Remaining *string         `json:"remaining" doc:"The limit less what is used and held, and never below 0"`
	Resets    *time.Time      `json:"resets_at" doc:"Null unless the interval is day or month"`
}

var unitNames = map[budget.Measure]string{
	budget.Charge: "usd", budget.Turns: "turns", budget.Tokens: "tokens", budget.ToolCalls: "tool_calls", budget.Risk: "risk_units",
	budget.Irreversible: "irreversible_calls", budget.Runs: "runs", budget.Seconds: "seconds", budget.Calls: "calls",
}

func viewLimit(limit reports.BudgetLimit) budgetLimit {
	format := limit.Measure.Format
	view := budgetLimit{
		Name: limit.Name, Label: limit.Label, Subject: limit.Scope.Subject, Interval: limit.Scope.Interval,
		Unit: unitNames[limit.Measure], Limit: format(limit.Max),
	}
	if limit.Counted {
		view.Used = new(format(limit.Used))
		view.Held = new(format(limit.Held))
		view.Remaining = new(format(max(limit.Free(), 0)))
	}
	if limit.Resets != 0 {
		view.Resets = new(limit.Resets.Time())
	}
	return view
}

func (a *API) getBudget(ctx context.Context, r Request[ForUser, None]) (budgetReport, error) {
	user, err := r.Params.namedUser(ctx)
	if err != nil {
		return budgetReport{}, err
	}
	found, err := a.Reports.Budget(ctx, r.Actor, r.Terms, user)
	answer := budgetReport{User: found.User, Enforced: found.Enforced, Suspended: found.Suspended}
	for _, limit := range found.Limits {
		answer.Limits = append(answer.Limits, viewLimit(limit))
	}
	return answer, err
}
