package workflows_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

func TestAnAnswerInPartsIsRead(t *testing.T) {
	u := newUser(t)
	u.provider("openai", func(_ string, _ fakeprovider.Call, reply *fakeprovider.Reply) {
		*reply = fakeprovider.Reply{Raw: `{"choices":[{"message":{"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hmm."}]},` +
			`{"type":"text","text":"It is "},{"type":"text","text":"done."}]},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":9}}`}
	})
	u.save(`{"kind":"agent","task":"Go."}`)
	is(t, u.run(), "status", "finished", "output", "It is done.")
}

func TestWhatIfReplaysAStepThatFailedOver(t *testing.T) {
	u := newUser(t)
	u.provider("openai", func(_ string, call fakeprovider.Call, reply *fakeprovider.Reply) {
		if call.Model == "strong" {
			*reply = fakeprovider.Reply{Status: http.StatusServiceUnavailable}
		}
	})
	u.save(`{"kind":"agent","task":"Go."}`)
	is(t, u.run(), "status", "finished")
	is(t, u.API(http.MethodPost, acme+"/what-if", `{}`), "would.downgraded", "1", "changed_runs", "[]")
}

func TestLowEffortIsAskedOnlyOfModelsThatTakeIt(t *testing.T) {
	for _, c := range []struct {
		vendor, protocol, model string
		outputLimit             int
		field                   string
	}{
		{"openai", "openai", "gpt-6-luna", 2048, "reasoning.effort"},
		{"openai", "openai", "gpt-6-luna", 8000, ""},
		{"openai", "openai", "gpt-4.1", 2048, ""},
		{"openai", "openai", "gpt-5-pro", 2048, ""},
		{"anthropic", "anthropic", "claude-haiku-5-5", 2048, "output_config.effort"},
		{"anthropic", "anthropic", "claude-haiku-4-5", 2048, ""},
		{"groq", "openai", "openai/gpt-oss-20b", 2048, "reasoning_effort"},
		{"google", "openai", "gemini-2.5-pro", 2048, "reasoning_effort"},
		{"mistral", "openai", "mistral-small-2603", 2048, ""},
	} {
		t.Run(fmt.Sprint(c.model, " ", c.outputLimit), func(t *testing.T) {
			u := newUser(t)
			fake := fakeprovider.Start(t)
			u.API(http.MethodPut, "/providers/fake",
				fmt.Sprintf(`{"vendor":%q,"protocol":%q,"base_url":%q,"api_key":%q}`, c.vendor, c.protocol, fake.BaseURL(c.protocol), fakeprovider.Key))
			u.API(http.MethodPut, "/models/m", fmt.Sprintf(`{"provider":"fake","upstream_model":%q,"input_usd":"1","output_usd":"4","context_window":200000}`, c.model))
			u.API(http.MethodPut, acme+"/policy", fmt.Sprintf(`{"routes":{"agent":{"models":["m"],"max_output_tokens":%d}}}`, c.outputLimit))
			u.save(`{"kind":"agent","task":"Go."}`)
			is(t, u.run(), "status", "finished")
			if body := string(fake.Last().Body()); c.field == "" {
				says(t, body, "!effort")
			} else {
				testkit.Equal(t, c.field, gjson.Get(body, c.field).String(), "low")
			}
		})
	}
}

func TestAnAgentsTurnsAreMarkedForThePromptCache(t *testing.T) {
	u := newUser(t)
	fake := u.provider("anthropic", nil)
	u.disputes(nil)
	is(t, u.run(), "status", "finished")
	for _, call := range fake.Calls() {
		last := gjson.GetBytes(call.Body(), "messages|@reverse|0").Raw
		says(t, last, `"cache_control":{"type":"ephemeral"}`)
		testkit.Equal(t, "markers", strings.Count(string(call.Body()), "cache_control"), min(call.Number, 2))
	}

	u.API(http.MethodDelete, workflowPath, "")
	u.paste("Pro costs $49.")
	u.run()
	says(t, string(fake.Last().Body()), "Check a draft", "!cache_control")
}

func TestAToolWithAlternativeArgumentsReachesTheModelAsOneObject(t *testing.T) {
	tools := mcp.NewServer(&mcp.Implementation{Name: "crm"}, nil)
	schema := json.RawMessage(`{"type":"object","anyOf":[{"properties":{"id":{"type":"string"}}},{"properties":{"email":{"type":"string"}}}]}`)
	tools.AddTool(&mcp.Tool{Name: "find", InputSchema: schema}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{}, nil
	})
	server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, nil))
	t.Cleanup(server.Close)
	u := newUser(t)
	fake := u.provider("anthropic", nil)
	u.save(`{"kind":"agent","task":"Go.","mcp_servers":[{"url":%q}]}`, server.URL)
	is(t, u.run(), "status", "finished")
	testkit.Equal(t, "schema", gjson.GetBytes(fake.Last().Body(), `tools.#(name=="find").input_schema`).Raw,
		`{"properties":{"email":{"type":"string"},"id":{"type":"string"}},"type":"object"}`)
}
