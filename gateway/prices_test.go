package gateway_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/gatewaytest"
	"github.com/farecap/farecap/test/testkit"
)

// reporting is a whole reply, in any protocol, with these fields.
func reporting(fields string) fakeprovider.Reply {
	return fakeprovider.Reply{Raw: `{"id":"x","choices":[],"output":[],"content":[],` + fields + `}`}
}

func (r rig) lastEntry() models.Entry {
	entries := r.Entries()
	return entries[len(entries)-1]
}

func TestUsageIsPriced(t *testing.T) {
	cases := map[wire.Dialogue]map[string]string{
		wire.Chat: {
			`{"prompt_tokens":17903,"completion_tokens":100,"prompt_tokens_details":{"cached_tokens":17817}}`:                     "0.0071031",
			`{"prompt_tokens":100,"completion_tokens":950,"completion_tokens_details":{"reasoning_tokens":900}}`:                  "0.01455",
			`{"prompt_tokens":100,"completion_tokens":50,"total_tokens":1050}`:                                                    "0.01455",
			`{"prompt_tokens":1000,"completion_tokens":0,"prompt_cache_hit_tokens":1000}`:                                         "0.0003",
			`{"prompt_tokens":1,"completion_tokens":1,"cost_in_usd_ticks":12345}`:                                                 "0.000001235",
			`{"prompt_tokens":1,"completion_tokens":1,"cost":0.01,"is_byok":true,"cost_details":{"upstream_inference_cost":0.2}}`: "0.21",
		},
		wire.Responses: {
			`{"input_tokens":1000,"output_tokens":10,"input_tokens_details":{"cached_tokens":500,"cache_write_tokens":400}}`: "0.0021",
		},
		wire.Messages: {
			`{"input_tokens":5,"cache_read_input_tokens":128955,"cache_creation_input_tokens":1253,"output_tokens":100}`:                    "0.04490025",
			`{"input_tokens":15,"cache_creation_input_tokens":4803,"cache_creation":{"ephemeral_1h_input_tokens":4803},"output_tokens":47}`: "0.029568",
			`{"input_tokens":100,"output_tokens":400,"inference_geo":"us"}`:                                                                 "0.00693",
			`{"input_tokens":220,"output_tokens":100,"iterations":[{"type":"compaction","input_tokens":55000,"output_tokens":0},` +
				`{"type":"message","input_tokens":220,"output_tokens":100}]}`: "0.16716",
			`{"input_tokens":100,"output_tokens":400,"iterations":[{"input_tokens":100,"output_tokens":400},` +
				`{"type":"advisor_message","model":"H","input_tokens":100,"output_tokens":400}]}`: "0.00798",
		},
	}
	everyProtocol(t, policy(""), func(t *testing.T, r rig) {
		for usage, want := range cases[r.form.Dialogue] {
			r.Provider.Always(reporting(`"usage":` + usage))
			r.answer(r.Call(r.encode("S", says(strings.Repeat("a", 131_000), 1000))))
			entry := r.lastEntry()
			testkit.Equal(t, usage, fmt.Sprint(entry.Cost, entry.Charge, entry.Flags.Names()), want+" "+want+" []")
		}
	})
}

func TestAnHourLongCacheWriteIsHeldAndBooked(t *testing.T) {
	t.Parallel()
	for _, stream := range []bool{false, true} {
		r := form{wire.Messages, stream}.start(t, "{}")
		r.Provider.Always(fakeprovider.Reply{Text: "Hi", Usage: &budget.Usage{Input: 4818, CacheWrite1h: 4803, Output: 47}})
		r.answer(r.Call(with(r.encode("S", says(strings.Repeat("a", 4000), 47)), "cache_control", `{"type":"ephemeral","ttl":"1h"}`)))
		r.booked("S 0.029568")
	}
}

func TestAReportedCostIsBookedAndHidden(t *testing.T) {
	t.Parallel()
	const usage = `"usage":{"cost":0.002,"prompt_tokens":10,"completion_tokens":5,"cost_details":{"upstream_inference_cost":0.001}}`
	for stream, reply := range map[bool]fakeprovider.Reply{
		false: reporting(usage),
		true:  {Raw: `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}],` + usage + "}\n\ndata: [DONE]\n\n"},
	} {
		r := form{wire.Chat, stream}.start(t, `{"markup_percent":50,"policy":{`+cachedRoute+`}}`)
		r.Provider.Always(reply)
		for range 2 {
			body := r.Call(r.unit("faq")).Body
			has(t, body, `"usage":{"prompt_tokens":10,"completion_tokens":5}`)
			lacks(t, body, "cost")
		}
		r.booked("S 0.003", "S 0 cached")
	}
}

func TestAServiceTierIsPinnedOrPriced(t *testing.T) {
	r := startChat(t, "{}")
	r.PutProvider("openai", r.Provider.URL)
	const model, usage = "gpt-6-luna", `"usage":{"prompt_tokens":100,"completion_tokens":400}`
	r.Provider.Always(reporting(`"service_tier":"default",` + usage))
	r.answer(r.Call(r.unit(model)))
	testkit.Equal(t, "pinned", r.sent("service_tier").Str, "default")
	priority := with(r.unit(model), "service_tier", `"priority"`)
	r.answer(r.Call(priority))
	r.Provider.Always(reporting(`"service_tier":"priority",` + usage))
	r.answer(r.Call(priority))
	r.booked(model+" 0.00021", model+" 0.00021", model+" 0.00042")
	r.answer(r.Call(r.unit("S")))
	testkit.Equal(t, "a model with one tier", r.sent("service_tier").Exists(), false)
}

func TestAnUnboundedCallHoldsThePlansAmount(t *testing.T) {
	t.Parallel()
	r := form{wire.Responses, false}.start(t, `{"unbounded_call_usd":0.25}`)
	r.PutModel("S", `{"web_search_usd":0.01}`)
	r.Provider.Always(fakeprovider.Reply{Raw: `{"output":[{"type":"web_search_call"},{"type":"web_search_call"}],"usage":{"input_tokens":50000,"output_tokens":400}}`})
	body := with(r.unit("S"), "tools", `[{"type":"web_search"},{"type":"code_interpreter"}]`)
	r.answer(r.Call(body))
	r.booked("S 0.176")
	testkit.Equal(t, "held", r.lastEntry().Detail.Held.String(), "0.25")
	refused(t, r.Call(body, "Farecap-Run", "small", "Farecap-Cap-Usd", "0.2"), models.BudgetExceeded)
}

func TestAFeeThatCannotBePricedLeavesTheRestOfTheHoldUnconfirmed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		protocol   wire.Dialogue
		tool, used string
	}{
		{wire.Responses, "code_interpreter", `"output":[{"type":"code_interpreter_call"}]`},
		{wire.Responses, "file_search", `"output":[{"type":"file_search_call"}]`},
		{wire.Responses, "image_generation", `"output":[{"type":"image_generation_call"}]`},
		{wire.Messages, "code_execution_20250825", `"content":[{"type":"server_tool_use","name":"bash_code_execution"}]`},
	} {
		t.Run(c.tool, func(t *testing.T) {
			r := form{c.protocol, false}.start(t, `{"unbounded_call_usd":0.25}`)
			call := func(fields string, input int) models.Entry {
				r.Provider.Always(fakeprovider.Reply{Raw: fmt.Sprintf(`{%s,"usage":{"input_tokens":%d,"output_tokens":400}}`, fields, input)})
				r.Call(with(r.unit("S"), "tools", `[{"type":"`+c.tool+`"}]`))
				return r.lastEntry()
			}
			used := call(c.used, 100)
			testkit.Equal(t, "flags", used.Flags.Names(), []string{"estimated"})
			testkit.Equal(t, "charged and unconfirmed", []string{used.Charge.String(), used.Unconfirmed.String()}, []string{"0.0063", "0.2437"})
			unused, over := call(`"output":[],"content":[]`, 100), call(c.used, 100_000)
			testkit.Equal(t, "flags with the tool unused", unused.Flags.Has(models.Estimated), false)
			testkit.Equal(t, "an overrun keeps its cost", []any{over.Flags.Has(models.Overrun), over.Cost.String()}, []any{true, "0.306"})
			testkit.Equal(t, "charges", []string{unused.Charge.String(), over.Charge.String()}, []string{"0.0063", "0.25"})
		})
	}
}

func TestASearchIsChargedOnWhicheverTierServesIt(t *testing.T) {
	r := form{wire.Messages, false}.start(t, "{}")
	r.withAgentModel()
	r.Provider.Always(reporting(`"usage":{"input_tokens":32000,"output_tokens":400,"speed":"standard","server_tool_use":{"web_search_requests":2}}`))
	r.answer(r.Call(with(r.unit("S"), "tools", `[{"type":"web_search_20250305","name":"web_search"}]`)))
	r.booked("S 0.088")
}

func TestABatchLinesPassesArePricedAsACallsAre(t *testing.T) {
	r, platform := gatewaytest.StartPlatform(t, wire.Messages, `{"unbounded_call_usd":"1"}`)
	r.PutModel("H", `{"request_usd":"0.01"}`)
	r.Provider.Always(reporting(`"usage":{"input_tokens":100,"output_tokens":400,"iterations":[{"model":"cheap","input_tokens":100,"output_tokens":400},` +
		`{"type":"advisor_message","model":"S","input_tokens":100,"output_tokens":400},{"input_tokens":0,"output_tokens":0}]}`))
	created := r.Caller.Do(http.MethodPost, "/v1/messages/batches", `{"requests":[{"custom_id":"a","params":{"model":"H","max_tokens":400,`+
		`"tools":[{"type":"advisor_20260301","name":"advisor","model":"S"}],"messages":[{"role":"user","content":"Hi"}]}}]}`)
	testkit.Equal(t, "status of "+created.Body, created.Status, http.StatusOK)
	platform.Answer(1)
	pollBatch(t, r)
	// Half of H's $0.00168 and of the advisor's $0.0063, and the fee for one request.
	testkit.Equal(t, "booked", r.Booked(), []string{"H 0.01399"})
}
