package budget_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/test/testkit"
)

func policy(t *testing.T, text string) (parsed budget.Policy) {
	t.Helper()
	testkit.Must(t, json.Unmarshal([]byte(text), &parsed))
	return parsed
}

const planPolicy = `{"max_usd_per_run": "0.50", "max_iterations": 4, "on_exceeded": "escalate",
	"routes": {"draft": {"models": ["large"], "locked": true}, "chat": {"models": ["large"]}},
	"tool_costs": {"pay*": {"cost_weight": 10, "irreversible": true}, "pay_status": {"cost_weight": 2}}}`

func TestATenantCanOnlyTighten(t *testing.T) {
	for own, want := range map[string]string{
		`{"max_usd_per_run": "0.50", "max_usd_per_day": "900", "routes": {"chat": {"models": ["small"]}}, "on_exceeded": "stop"}`: "",

		`{"max_usd_per_run": "0.51"}`:                      "max_usd_per_run is over the plan's maximum of $0.50",
		`{"max_iterations": 5}`:                            "max_iterations is over the plan's maximum of 4",
		`{"on_exceeded": "pause"}`:                         "on_exceeded is less strict than the plan's, which is escalate",
		`{"routes": {"draft": {"models": ["small"]}}}`:     "routes.draft is locked by the plan",
		`{"tool_costs": {"payout": {"cost_weight": 9}}}`:   "tool_costs.payout is lower than the plan's weight of 10",
		`{"tool_costs": {"payout*": {"cost_weight": 11}}}`: "tool_costs.payout* is irreversible in the plan, and must stay so",
		`{"max_runs_per_day": -1}`:                         "max_runs_per_day must not be negative",
		`{"routes": {"chat": {"models": []}}}`:             "routes.chat.models must name 1 to 10 models",
		`{"tool_costs": {"a*b": {}}}`:                      "tool_costs.a*b must be a tool's name, or a prefix that ends in *",
	} {
		t.Run(own, func(t *testing.T) {
			parsed := policy(t, own)
			got := ""
			err := parsed.Validate()
			if err == nil {
				err = parsed.Within(policy(t, planPolicy))
			}
			if err != nil {
				got = err.Error()
			}
			testkit.Equal(t, own, got, want)
		})
	}
}

func TestThePlanWinsWhereATenantsPolicyIsLooser(t *testing.T) {
	defaults := map[string]budget.Route{"condense": {Models: []string{"small"}}}
	inForce := budget.InForce(defaults, policy(t, planPolicy), policy(t, `{"max_usd_per_run": "9", "max_usd_per_day": "2", "max_iterations": 9,
		"routes": {"draft": {"models": ["small"]}, "chat": {"models": ["small"]}},
		"tool_costs": {"*": {"cost_weight": 3}, "payout": {"cost_weight": 0}}}`))

	testkit.Equal(t, "limits", inForce.Limits, budget.Limits{MaxUSDPerRun: new(usd("0.5")), MaxUSDPerDay: new(usd("2"))})
	testkit.Equal(t, "iterations", inForce.Iterations(), 4)
	for _, c := range [][3]string{{"draft", "x", "large"}, {"chat", "draft", "small"}, {"other", "condense", "small"}, {"other", "x", "x"}} {
		_, route := inForce.Route(c[0], c[1])
		testkit.Equal(t, "route for "+c[0], route.Models, c[2:])
	}
	for tool, want := range map[string]budget.Amounts{
		"payout":     {ToolCalls: 1, Risk: 10 * budget.Unit, Irreversible: 1},
		"pay_status": {ToolCalls: 1, Risk: 3 * budget.Unit},
		"search":     {ToolCalls: 1, Risk: 3 * budget.Unit},
	} {
		t.Run(tool, func(t *testing.T) {
			testkit.Equal(t, tool, inForce.ToolCosts.Needs(tool), want)
		})
	}
}

func TestWindows(t *testing.T) {
	for name, c := range map[string]struct {
		zone, anchor, at string
		day              bool
		start, end       string
	}{
		"a day in Tokyo":      {"Asia/Tokyo", "", "2027-03-10T14:59:59Z", true, "2027-03-09T15:00:00Z", "2027-03-10T15:00:00Z"},
		"a short day":         {"America/New_York", "", "2027-03-14T12:00:00Z", true, "2027-03-14T05:00:00Z", "2027-03-15T04:00:00Z"},
		"no midnight":         {"America/Havana", "", "2027-03-14T12:00:00Z", true, "2027-03-14T05:00:00Z", "2027-03-15T04:00:00Z"},
		"two midnights":       {"America/Havana", "", "2027-11-07T12:00:00Z", true, "2027-11-07T04:00:00Z", "2027-11-08T05:00:00Z"},
		"a calendar month":    {"Asia/Tokyo", "", "2027-02-28T15:00:00Z", false, "2027-02-28T15:00:00Z", "2027-03-31T15:00:00Z"},
		"from the 15th":       {"UTC", "2026-06-15T09:30:00Z", "2027-01-15T09:29:59Z", false, "2026-12-15T09:30:00Z", "2027-01-15T09:30:00Z"},
		"from the 31st":       {"UTC", "2026-12-31T00:00:00Z", "2027-03-01T00:00:00Z", false, "2027-02-28T00:00:00Z", "2027-03-31T00:00:00Z"},
		"a later anchor":      {"UTC", "2030-01-15T00:00:00Z", "2027-03-20T00:00:00Z", false, "2027-03-15T00:00:00Z", "2027-04-15T00:00:00Z"},
		"on the very instant": {"UTC", "2026-06-15T09:30:00Z", "2027-01-15T09:30:00Z", false, "2027-01-15T09:30:00Z", "2027-02-15T09:30:00Z"},
	} {
		t.Run(name, func(t *testing.T) {
			zone, err := time.LoadLocation(c.zone)
			testkit.Must(t, err)
			calendar := budget.Calendar{Zone: zone}
			if c.anchor != "" {
				calendar.Anchor = testkit.Time(c.anchor)
			}
			window := calendar.Month(testkit.Time(c.at))
			if c.day {
				window = calendar.Day(testkit.Time(c.at))
			}
			testkit.Equal(t, name, window, budget.Window{Start: testkit.Time(c.start), End: testkit.Time(c.end)})
		})
	}
}

func TestDaysLeaveNoGapWhereClocksChangeAtMidnight(t *testing.T) {
	for _, name := range []string{"America/Havana", "America/Santiago", "Asia/Beirut", "Africa/Cairo", "Atlantic/Azores", "Australia/Lord_Howe"} {
		zone, err := time.LoadLocation(name)
		testkit.Must(t, err)
		for at := testkit.Time("2027-01-01T00:10:00Z"); at.Year() == 2027; at = at.Add(30 * time.Minute) {
			if day := (budget.Calendar{Zone: zone}).Day(at); !day.Contains(at) {
				t.Fatalf("%s: %v is not in its day, %v", name, at, day)
			}
		}
	}
}
