package tenants_test

import (
	"testing"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/testkit"
)

func TestOnlyAnAdminSetsOrRemovesAToolsPrice(t *testing.T) {
	f := open(t)
	member := f.member(`["caps"]`)
	testkit.Must(t, f.putPolicy(admin, `{"tool_costs": {"search": {"price_usd": 1}}}`))
	for name, policy := range map[string]string{
		"adding":   `{"tool_costs": {"search": {"price_usd": 1}, "scrape": {"price_usd": 1}}}`,
		"lowering": `{"tool_costs": {"search": {"price_usd": 0.5}}}`,
		"removing": `{}`,
	} {
		t.Run(name, func(t *testing.T) { testkit.Refused(t, f.putPolicy(member, policy), models.Forbidden) })
	}
	testkit.Must(t, f.putPolicy(member, `{"tool_costs": {"search": {"price_usd": 1}, "sea*": {"cost_weight": 2}}}`))
	testkit.Equal(t, "the price", f.acme().Policy.ToolCosts.PriceOf("search"), testkit.USD("1"))
}

func TestAPolicyCannotRemoveThePlansApproval(t *testing.T) {
	f := open(t)
	member := f.member(`["caps"]`)
	testkit.Must(t, f.putPolicy(member, `{"tool_costs": {"refund_all": {"cost_weight": 2}}}`))
	f.putPro(`{"policy": {"tool_costs": {"refund*": {"needs_approval": true}}}}`)
	testkit.Equal(t, "a tool that was listed before", f.acme().Policy.ToolCosts.NeedsApproval("refund_all"), true)
	testkit.Refused(t, f.putPolicy(member, `{"tool_costs": {"refund_one": {"needs_approval": false}}}`), models.InvalidValue)
}
