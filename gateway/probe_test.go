package gateway_test

import (
	"net/http"
	"testing"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

func TestAProvidersTestExplainsWhatIsWrong(t *testing.T) {
	r := startChat(t, policy(""))
	r.Provider.Always(fakeprovider.Reply{Text: "OK."})
	passed := r.API(http.MethodPost, "/providers/fake/test", `{}`)
	testkit.Equal(t, "result", passed.Get("[ok,model]").Raw, `[true,"H"]`)
	testkit.Equal(t, "request", r.sent("[model,max_tokens]").Raw, `["cheap",32]`)

	for want, test := range map[string]struct {
		change string
		reply  fakeprovider.Reply
	}{
		"key was not accepted":       {change: `{"api_key":"sk-wrong-key-0123456789"}`},
		"needs an API key":           {change: `{"api_key":null}`},
		"usually ends in /v1":        {change: `{"base_url":"` + r.Provider.URL + `"}`},
		"could not be reached":       {change: `{"base_url":"http://127.0.0.1:1/v1"}`},
		"Try http":                   {change: `{"base_url":"https` + r.Provider.URL[len("http"):] + `/v1"}`},
		"has no model gone":          {`{"model":"gone"}`, fakeprovider.Reply{Status: 404, Text: "The model gone does not exist"}},
		"balance and quota":          {`{}`, fakeprovider.Reply{Status: 400, Text: "Your credit balance is too low"}},
		"needs a workspace":          {`{}`, fakeprovider.Reply{Status: 400, Text: "anthropic-workspace-id is required"}},
		"not as a model does":        {`{}`, fakeprovider.Reply{Raw: "<html>"}},
		"more than its output limit": {`{}`, fakeprovider.Reply{Text: "OK", Usage: &budget.Usage{Input: 5, Output: 900}}},
	} {
		t.Run(want, func(t *testing.T) {
			r.Provider.Always(test.reply)
			probe := r.API(http.MethodPost, "/providers/fake/test", test.change)
			testkit.Equal(t, "ok", probe.Get("ok").Raw, "false")
			has(t, probe.Text("message"), want)
			lacks(t, probe.Body, "wrong-key")
		})
	}
	testkit.Equal(t, "the saved address", r.API(http.MethodGet, "/providers/fake", "").Text("base_url"), r.Provider.URL+"/v1")
	testkit.Equal(t, "entries", len(r.Entries()), 0)
}
