package api

import (
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/reports"
)

// Run is a run as a list shows it.
type Run struct {
	ID           string           `json:"id"`
	Tenant       string           `json:"tenant"`
	User         string           `json:"user,omitzero"`
	Parent       *string          `json:"parent" doc:"The run that this one is a child of"`
	Status       models.RunStatus `json:"status" enum:"running,paused,stopped,finished,failed"`
	Started      time.Time        `json:"started_at"`
	LastActive   time.Time        `json:"last_active_at"`
	Cap          *budget.Money    `json:"cap_usd" doc:"The lowest of its own cap and its ancestors'"`
	CapFrom      string           `json:"cap_from,omitzero" doc:"The ancestor whose cap that is"`
	Charge       budget.Money     `json:"charge_usd"`
	TreeCharge   budget.Money     `json:"tree_charge_usd" doc:"With the charge of its children, and of theirs"`
	Cost         *budget.Money    `json:"cost_usd,omitzero" doc:"Returned to admins only"`
	Held         budget.Money     `json:"held_usd" doc:"For its calls in progress, and its descendants'"`
	Unconfirmed  budget.Money     `json:"unconfirmed_usd"`
	Saved        budget.Money     `json:"saved_usd"`
	Calls        int64            `json:"calls"`
	CacheHits    int64            `json:"cache_hits"`
	Turns        int64            `json:"turns"`
	Tokens       int64            `json:"tokens"`
	ToolCalls    int64            `json:"tool_calls"`
	Risk         budget.Units     `json:"risk_units"`
	Irreversible int64            `json:"irreversible_calls"`
	Flags        []string         `json:"flags"`
	Violation    *Violation       `json:"violation"`
	Stuck        bool             `json:"stuck"`
}

func viewRun(r reports.Run) Run {
	var parent *string
	if r.Parent != "" {
		parent = &r.Parent
	}
	return Run{
		Parent: parent, TreeCharge: r.TreeCharge,
		ID: r.Name, Tenant: r.Tenant, User: r.User, Status: r.Status, Started: r.Started.Time(), LastActive: r.LastAt.Time(),
		Cap: r.Cap, CapFrom: r.CapFrom, Charge: r.Charge, Cost: r.Cost, Held: r.Held, Unconfirmed: r.Unconfirmed, Saved: r.Saved,
		Calls: r.Calls, CacheHits: r.CacheHits, Turns: r.Turns, Tokens: r.Tokens, ToolCalls: r.ToolCalls, Risk: r.Risk,
		Irreversible: r.Irreversible, Flags: r.Flags.Names(), Violation: violationOf(r.Violation), Stuck: r.Stuck(),
	}
}

// WorkflowResult is what a workflow's run has beside its bill.
type WorkflowResult struct {
	Workflow    string `json:"workflow,omitzero"`
	Output      string `json:"output" doc:"Markdown"`
	Iterations  int64  `json:"iterations"`
	NeedsReview bool   `json:"needs_review"`
	Note        string `json:"note,omitzero" doc:"Why it needs review, ended early or failed"`
	Stage       string `json:"stage,omitzero" doc:"The current step, while it is running"`
	LastGoodRun string `json:"last_good_run,omitzero" doc:"For a digest written without a model: the latest digest by a model that passed its check"`

	UnreadSources   int64            `json:"unread_sources,omitzero" doc:"How many of a digest's sources could not be read"`
	SendBackRefusal string           `json:"send_back_refusal,omitzero" doc:"Why a flagged digest can't be sent back"`
	Input           string           `json:"input,omitzero"`
	ToolLog         []loggedToolCall `json:"tool_log,omitzero" doc:"An agent's latest 200 allowed tool calls, oldest first"`
}

type bill struct {
	Run
	ByTask     map[string]budget.Money `json:"by_task"`
	ByModel    map[string]budget.Money `json:"by_model"`
	BudgetLine string                  `json:"budget_line"`
	Limits     budget.Limits           `json:"limits" doc:"The effective limits, including its tenant's"`
	OwnLimits  budget.Limits           `json:"own_limits" doc:"The limits set on this run only"`
	*WorkflowResult
}

func viewBill(b reports.Bill) bill {
	view := bill{Run: viewRun(b.Run), ByTask: map[string]budget.Money{}, ByModel: map[string]budget.Money{}, BudgetLine: b.Line, OwnLimits: b.Own}
	for _, item := range b.Summary.ByTask {
		view.ByTask[item.Task] = item.Charge
	}
	for _, item := range b.Summary.ByModel {
		if item.Model != "" { // A charge from outside the gateway has none.
			view.ByModel[item.Model] = item.Charge
		}
	}
	for _, limit := range b.Limits {
		if limit.Kind != budget.Balance {
			view.Limits.Set(limit.Kind, limit.Max)
		}
	}
	return view
}

type entry struct {
	Seq           int64            `json:"seq" doc:"Its number among its tenant's entries"`
	At            time.Time        `json:"at" doc:"Fixes its day and period. For a release, it is the time of the call"`
	Released      time.Time        `json:"released_at,omitzero" doc:"When a release was made"`
	Kind          models.EntryKind `json:"kind" enum:"call,charge,credit,release,grant,expiry,withdrawal"`
	User          string           `json:"user,omitzero" doc:"The end user that the call named"`
	Task          string           `json:"task"`
	Model         string           `json:"model"`
	InputTokens   int64            `json:"input_tokens" doc:"Includes cached tokens"`
	CachedTokens  int64            `json:"cached_input_tokens"`
	OutputTokens  int64            `json:"output_tokens"`
	OutputLimit   int64            `json:"output_limit,omitzero"`
	WaitedMS      int64            `json:"waited_ms,omitzero"`
	Charge        budget.Money     `json:"charge_usd"`
	Held          budget.Money     `json:"held_usd,omitzero" doc:"The amount held while the call was in progress"`
	Unconfirmed   budget.Money     `json:"unconfirmed_usd"`
	Owed          budget.Money     `json:"owed_usd"`
	Drawn         budget.Money     `json:"prepaid_usd,omitzero" doc:"The part of the charge that prepaid credit paid for"`
	BalanceChange budget.Money     `json:"balance_change_usd,omitzero"`
	Credited      budget.Money     `json:"credited_usd,omitzero"`
	Saved         budget.Money     `json:"saved_usd"`
	Flags         []string         `json:"flags"`
	RequestID     string           `json:"request_id,omitzero" doc:"The provider's id for the call"`
	Why           string           `json:"why,omitzero" doc:"What was unusual about it, in plain words"`
	Provider      string           `json:"provider,omitzero" doc:"For admins: the provider that was called, if the model had several"`
	Cost          *budget.Money    `json:"cost_usd,omitzero" doc:"Returned to admins only"`
	Markup        *budget.Percent  `json:"markup_percent,omitzero" doc:"Returned to admins only"`
	Passes        []budget.Pass    `json:"passes,omitzero" doc:"For admins: the usage, and the rates that it was priced at"`
	budget.Quantities
}

func viewEntry(e reports.Entry) entry {
	view := entry{
		Seq: e.Seq, At: e.At.Time(), Kind: e.Kind, User: e.Spender.UserLabel, Task: e.Task, Model: e.Model, InputTokens: e.InputTokens, CachedTokens: e.CachedTokens,
		OutputTokens: e.OutputTokens, OutputLimit: e.OutputLimit, WaitedMS: e.WaitedMS, Charge: e.Charge, Held: e.Held,
		Unconfirmed: e.Unconfirmed, Owed: e.Owed, Credited: e.Credited, Saved: e.Saved, Flags: e.Flags.Names(), Why: e.Why,
		Drawn: e.Drawn, BalanceChange: e.Granted - e.Drawn, Cost: e.Cost, Markup: e.Markup, Passes: e.Passes, RequestID: e.RequestID,
		Provider: e.Provider, Quantities: e.Quantities,
	}
	if e.Kind == models.ReleaseEntry {
		view.Released = e.Happened.Time()
	}
	return view
}
