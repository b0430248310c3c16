package tenants_test

import (
	"strings"
	"testing"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/testkit"
)

const strictPolicy = `{"max_usd_per_run": 1, "on_exceeded": "escalate", "tool_costs": {"pay*": {"cost_weight": 10, "irreversible": true}},
	"routes": {"legal": {"models": ["demo-large"], "locked": true}}}`

// member makes the tenant acme on a strict plan, and gives one of its members.
func (f fixture) member(membersMay string) models.Actor {
	f.putPro(`{"allowed_models": ["demo-small", "unpriced"], "members_may": ` + membersMay + `, "policy": ` + strictPolicy + `}`)
	return models.Actor{Kind: models.Member, TenantID: f.putTenant("acme", `{"plan": "pro"}`).Tenant.ID}
}

func (f fixture) putPolicy(actor models.Actor, policy string) error {
	_, err := f.PutPolicy(f.t.Context(), actor, "acme", parse[budget.Policy](f.t, policy), nil)
	return err
}

func TestAPolicyMayOnlyTightenItsPlan(t *testing.T) {
	f := open(t)
	member := f.member(`["caps", "routes"]`)
	for policy, want := range map[string]string{
		`{"max_usd_per_run": 1.01}`:                                     "max_usd_per_run is over the plan's maximum of $1",
		`{"on_exceeded": "pause"}`:                                      "less strict than the plan's",
		`{"tool_costs": {"pay_out": {"cost_weight": 1}}}`:               "lower than the plan's",
		`{"routes": {"legal": {"models": ["demo-small"]}}}`:             "locked by the plan",
		`{"routes": {"x": {"models": ["demo-large"]}}}`:                 "the plan doesn't allow",
		`{"routes": {"x": {"models": ["unpriced"]}}}`:                   "has no price",
		`{"routes": {"x": {"models": ["demo-small"], "locked": true}}}`: "only by an admin",
	} {
		t.Run(policy, func(t *testing.T) {
			if message := testkit.Refused(t, f.putPolicy(member, policy), models.InvalidValue).Message; !strings.Contains(message, want) {
				t.Errorf("%s: %s", policy, message)
			}
		})
	}
	testkit.Refused(t, f.putPolicy(admin, `{"max_usd_per_run": 2}`), models.InvalidValue)
	testkit.Must(t, f.putPolicy(member, `{"max_usd_per_run": 0}`))
	testkit.Equal(t, "a cap of 0", f.acme().Policy.MaxUSDPerRun, new(budget.Money(0)))
}

func TestMembersMayChangeOnlyTheirParts(t *testing.T) {
	const (
		limit  = `"max_usd_per_run": 0.5`
		route  = `"x": {"models": ["demo-small"]}`
		locked = `"y": {"models": ["demo-small"], "locked": true}`
		start  = `{` + limit + `, "routes": {` + route + `, ` + locked + `}}`

		newLimit     = `{"routes": {` + route + `, ` + locked + `}}`
		newRoute     = `{` + limit + `, "routes": {` + locked + `}}`
		removeLocked = `{` + limit + `, "routes": {` + route + `}}`
	)
	f := open(t)
	for _, c := range []struct {
		may, policy string
		want        models.Code
	}{
		{`["caps"]`, newLimit, ""}, {`["caps"]`, newRoute, models.Forbidden},
		{`["routes"]`, newRoute, ""}, {`["routes"]`, newLimit, models.Forbidden},
		{`["caps", "routes"]`, removeLocked, models.InvalidValue}, {`["keys"]`, start, models.Forbidden},
	} {
		t.Run(c.may, func(t *testing.T) {
			member := f.member(c.may)
			testkit.Must(t, f.putPolicy(admin, start))
			if err := f.putPolicy(member, c.policy); c.want != "" {
				testkit.Refused(t, err, c.want)
			} else {
				testkit.Must(t, err)
				testkit.Equal(t, "own policy", f.acme().Tenant.Policy, parse[budget.Policy](t, c.policy))
			}
		})
	}
	member := f.member(`["caps", "routes"]`)
	testkit.Refused(t, f.putPolicy(models.Actor{Kind: models.Member, TenantID: member.TenantID, ReadOnly: true}, start), models.Forbidden)
	testkit.Refused(t, f.putPolicy(models.Actor{Kind: models.TenantKey, TenantID: member.TenantID}, start), models.Forbidden)
	testkit.Refused(t, f.putPolicy(models.Actor{Kind: models.Member, TenantID: member.TenantID + 1}, start), models.NotFound)
}

func TestAPolicyThatWasReadCanBePutBack(t *testing.T) {
	f := open(t)
	for _, may := range []string{`["caps"]`, `["routes"]`} {
		member := f.member(may)
		testkit.Must(t, f.putPolicy(admin, `{"max_usd_per_run": 0.9, "routes": {"x": {"models": ["demo-small"]}, "y": {"models": ["demo-small"]}}}`))
		// The plan then overtakes the tenant's cap, one of its routes, and its model.
		f.putPro(`{"allowed_models": ["demo-large"], "policy": {"max_usd_per_run": 0.1, "routes": {"x": {"models": ["demo-large"], "locked": true}}}}`)
		before := f.acme()
		for _, policy := range []budget.Policy{before.Tenant.Policy, before.Policy} {
			after, err := f.PutPolicy(t.Context(), member, "acme", policy, nil)
			testkit.Must(t, err)
			testkit.Equal(t, "in force", after.Policy, before.Policy)
			if _, copied := after.Tenant.Policy.Routes["condense"]; copied {
				t.Error("a default route was copied, so it would stay offline once a provider is set up")
			}
		}
	}
}

func TestAMemberCannotWeighToolsOutOfThePlansRiskLimit(t *testing.T) {
	const weightless = `{"tool_costs": {"*": {"cost_weight": 0}}}`
	f := open(t)
	member := f.member(`["caps"]`)
	testkit.Must(t, f.putPolicy(member, weightless))
	testkit.Must(t, f.putPolicy(member, `{}`))

	f.putPro(`{"policy": {"max_cost_per_day": 20, "tool_costs": {"search*": {"cost_weight": 0.1}}}}`)
	testkit.Refused(t, f.putPolicy(member, weightless), models.InvalidValue)
	testkit.Must(t, f.putPolicy(member, `{"tool_costs": {"search_web": {"cost_weight": 0.5}, "send": {"irreversible": true}}}`))
	testkit.Must(t, f.putPolicy(admin, weightless))
}
