package gateway_test

import (
	"net/http"
	"testing"

	"github.com/farecap/farecap/test/testkit"
)

func TestAKeyCannotListAModelThatItCouldNotCall(t *testing.T) {
	r := startChat(t, `{"allowed_models": ["S"]}`)
	for name, c := range map[string]struct{ key, want string }{
		"an unknown one":       {`{"kind": "service", "allowed_models": ["S", "nope"]}`, `nope\", which is not a model`},
		"one outside the plan": {`{"kind": "tenant", "tenant": "acme", "allowed_models": ["H"]}`, "which the tenant's plan doesn't allow"},
	} {
		t.Run(name, func(t *testing.T) {
			refusal := r.Do(http.MethodPost, "/api/v1/keys", c.key)
			testkit.Equal(t, "status", refusal.Status, http.StatusUnprocessableEntity)
			has(t, refusal.Body, c.want)
		})
	}
}

func TestAUsersKeyIsToldWhyItCannotRecordCharges(t *testing.T) {
	r := startChat(t, `{}`)
	key := r.NewKey(`{"kind": "tenant", "tenant": "acme", "user": "ann"}`)
	for path, body := range map[string]string{"charges": `{"cost_usd": 1}`, "holds": `{"id": "h", "max_cost_usd": 1}`} {
		t.Run(path, func(t *testing.T) {
			refusal := key.Do(http.MethodPost, "/api/v1/tenants/acme/runs/r/"+path, body)
			testkit.Equal(t, "status", refusal.Status, http.StatusForbidden)
			has(t, refusal.Body, "can't record a charge or a hold. Use a service key")
		})
	}
}
