package gateway_test

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/gatewaytest"
	"github.com/farecap/farecap/test/testkit"
)

// recordedVariable names a file of usage that real providers reported, with its right prices.
const recordedVariable = "FARECAP_TEST_USAGE_CASES"

// TestRecordedUsage checks every recorded price, and that each recorded request is refused or stays within its hold.
func TestRecordedUsage(t *testing.T) {
	t.Parallel()
	path := os.Getenv(recordedVariable)
	if path == "" {
		t.Skipf("set %s to a file of recorded usage", recordedVariable)
	}
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	for name, protocol := range map[string]wire.Protocol{
		"openai_chat": wire.Chat, "openai_responses": wire.Responses, "openai_embeddings": wire.Embeddings, "anthropic_messages": wire.Messages,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig{Rig: gatewaytest.Start(t, protocol, policy("")), t: t}
			r.Caller = r.WithKey(auth.KeyRequest{Kind: auth.ServiceKey})
			outcomes := map[string]int{}
			for _, recorded := range gjson.GetBytes(text, `cases.#(protocol=="`+name+`")#`).Array() {
				outcomes[r.replay(recorded)]++
			}
			t.Log(outcomes)
			if outcomes["within its hold"] == 0 {
				t.Error("no request was checked")
			}
		})
	}
}

func (r rig) replay(recorded gjson.Result) (outcome string) {
	what := recorded.Get("cassette").Str
	r.putRecorded("M", recorded.Get("model").Str, recorded.Get("rates"))
	if advisor := recorded.Get(`usage.iterations.#(type=="advisor_message").model`); advisor.Exists() {
		r.putRecorded(advisor.Str, advisor.Str, recorded.Get("advisor_rates"))
	}
	r.Provider.Always(reporting(`"usage":` + recorded.Get("usage").Raw))
	call := func(body string) string {
		response := r.Call(with(body, "model", `"M"`, "stream", "false"), "Farecap-Tenant", gatewaytest.Tenant)
		if response.Status != http.StatusOK && response.Header.Get("Farecap-Error") != string(models.UnboundedRequest) {
			r.t.Errorf("%s: %d %s", what, response.Status, response.Body)
		}
		return response.Header.Get("Farecap-Error")
	}
	if outcome = "priced"; recorded.Get("request").Exists() {
		outcome = cmp.Or(call(recorded.Get("request|@ugly").Raw), "within its hold")
	}
	if outcome != "within its hold" {
		r.PutModel("M", `{"upstream_model":"plain"}`)
		call(`{"messages":[],"input":""}`)
	} else if entry := r.lastEntry(); entry.Flags.Has(models.Overrun) || entry.InputTokens > entry.Detail.Asked.Bound.Input && entry.Detail.Asked.Bound.Searches == 0 {
		r.t.Errorf("%s: %d input tokens and %s, with %+v held", what, entry.InputTokens, entry.Cost, entry.Detail)
	}
	testkit.Equal(r.t, what, r.lastEntry().Cost, testkit.USD(recorded.Get("expected_usd").Str))
	return outcome
}

// putRecorded gives a model a case's own rates. A case whose provider named the cost has none.
func (r rig) putRecorded(name, upstream string, rates gjson.Result) {
	var base, tier []string
	for _, kind := range []string{"input", "output", "cache_read", "cache_write", "cache_write_1h"} {
		rate := rates.Get(kind + "_mtok")
		if !rate.Exists() {
			rate = rates.Get("input_mtok")
		}
		first := cmp.Or(rate.Get("base").Raw, rate.Raw, "15")
		base = append(base, fmt.Sprintf(`"%s_usd":%s`, kind, first))
		tier = append(tier, fmt.Sprintf(`"%s_usd":%s`, kind, cmp.Or(rate.Get("tiers.0.price").Raw, first)))
	}
	r.PutModel(name, fmt.Sprintf(`{"provider":"fake","upstream_model":%q,"context_window":200000,"max_output_tokens":64000,%s,`+
		`"tiers":[{"above_input_tokens":%s,%s}],"web_search_usd":"%se-3"}`,
		upstream, strings.Join(base, ","), cmp.Or(rates.Get("input_mtok.tiers.0.start").Raw, "200000"), strings.Join(tier, ","),
		cmp.Or(rates.Get("web_searches_kcount").Raw, "0")))
}
