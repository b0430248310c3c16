package gateway_test

import (
	"net/http"
	"testing"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/testkit"
)

func TestAnObservedAnswerIsFlaggedIfTheOutputLimitWouldHaveCutIt(t *testing.T) {
	// A unit call's answer has 400 tokens.
	for limit, why := range map[string]string{"399": "Enforcing would have cut the answer at 399 tokens.", "400": ""} {
		t.Run(limit, func(t *testing.T) {
			r := startChat(t, `{"observe_only":true,"policy":{"routes":{"draft":{"models":["S"],"max_output_tokens":`+limit+`}}}}`)
			r.answer(r.Call(r.encode("draft", says("Hello", 4000)), "Farecap-Run", "r"))
			testkit.Equal(t, "flagged", r.Entries()[0].Flags.Has(models.WouldChange), why != "")
			testkit.Equal(t, "why", r.API(http.MethodGet, "/tenants/acme/runs/r/entries", "").Text("items.0.why"), why)
			testkit.Equal(t, "models reported as unpriced", r.API(http.MethodGet, "/unpriced-models", "").Text("items.#"), "0")
		})
	}
}

func TestAnObservedCallIsFlaggedIfItsRouteWouldSendItElsewhere(t *testing.T) {
	const rerouted = "With limits enforced, this would have been sent to H, by its route."
	for name, test := range map[string]struct {
		plan, limits, route, asked string
		flags                      models.Flags
		why                        string
	}{
		"first on the route":       {route: `"S","H"`, asked: "S"},
		"later on the route":       {route: `"H","S"`, asked: "S", flags: models.WouldChange, why: rerouted},
		"not on the route":         {route: `"H"`, asked: "S", flags: models.WouldChange, why: rerouted},
		"not allowed by the plan":  {plan: `"allowed_models":["H"],`, route: `"H"`, asked: "S", flags: models.WouldChange, why: rerouted},
		"with nowhere else to go":  {plan: `"allowed_models":["S"],`, route: `"H"`, asked: "S", flags: models.WouldRefuse, why: "No model of the route draft could have served this call."},
		"where it would step down": {limits: `"max_usd_per_run":0.006,`, route: `"S","H"`, asked: "H"},
	} {
		t.Run(name, func(t *testing.T) {
			r := startChat(t, `{"observe_only":true,`+test.plan+`"policy":{`+test.limits+`"routes":{"draft":{"models":[`+test.route+`]}}}}`)
			r.answer(r.Call(r.unit(test.asked), "Farecap-Task", "draft", "Farecap-Run", "r"))
			entry := r.Entries()[0]
			testkit.Equal(t, "model", entry.Model, test.asked)
			testkit.Equal(t, "flags", entry.Flags&models.Notable, test.flags)
			testkit.Equal(t, "why", r.API(http.MethodGet, "/tenants/acme/runs/r/entries", "").Text("items.0.why"), test.why)
		})
	}
}
