package gateway_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

var allDialogues = []wire.Dialogue{wire.Chat, wire.Responses, wire.Messages, wire.Gemini}

// startPair serves clients of one form from a strict provider that speaks only one protocol.
func startPair(t *testing.T, client form, provider wire.Dialogue, plan string) rig {
	t.Parallel()
	r := client.start(t, plan)
	r.PutStrictProvider("fake", r.Provider, provider)
	return r
}

// newPairs runs a test on the pairs that other tests leave out: those that translate, and Gemini's own. Half of them stream.
func newPairs(t *testing.T, plan string, test func(*testing.T, rig)) {
	t.Parallel()
	for i, client := range allDialogues {
		for j, provider := range allDialogues {
			streams := []bool{i > j}
			if client == wire.Gemini && provider == wire.Gemini {
				streams = []bool{false, true}
			} else if client == provider || testkit.OnPostgres() && client != wire.Chat { // The pairs share their queries.
				continue
			}
			for _, stream := range streams {
				t.Run(fmt.Sprint(client.Endpoint().Name, " on ", provider.Endpoint().Name, " stream=", stream), func(t *testing.T) {
					test(t, startPair(t, form{client, stream}, provider, plan))
				})
			}
		}
	}
}

// addModelH puts the model H on a new strict provider of one protocol.
func (r rig) addModelH(provider wire.Dialogue) *fakeprovider.Provider {
	fake := fakeprovider.Start(r.t)
	fake.Always(unitReply)
	r.PutStrictProvider("of-H", fake, provider)
	r.PutModel("H", `{"provider":"of-H"}`)
	return fake
}

func TestToolLimitsAndTheBudgetLineWorkOnEveryPair(t *testing.T) {
	const limits = `"max_tool_calls_per_run":40,"max_irreversible_per_run":1,"tool_costs":{"stripe_charge":{"irreversible":true}}`
	newPairs(t, policy(limits), func(t *testing.T, r rig) {
		prompt := agentPrompt()
		r.turn(&prompt, calling("search", "stripe_charge"))
		testkit.Equal(t, "the first line", r.line(), "Tool Calls Run: 40 | Irreversible Run: 1")
		answer := r.turn(&prompt, calling("stripe_charge", "search"))
		testkit.Equal(t, "the second line", r.line(), "Tool Calls Run: 38 | Irreversible Run: 0")
		has(t, string(r.Provider.Last().Body()), "Tool Calls Run: 40")
		testkit.Equal(t, "allowed", answer.Calls, []wire.ToolCall{{ID: "call_2_1", Name: "search", Arguments: `{"n":1}`}})

		closing := r.turn(&prompt, calling("search"))
		testkit.Equal(t, "tools off", r.Provider.Last().Decode().ToolsOff, true)
		testkit.Equal(t, "calls when closing", len(closing.Calls), 0)
		has(t, closing.Text, "[Budget] No tool was run")
	})
}

func TestTheCacheSharesAndWhatIfWorkOnEveryPair(t *testing.T) {
	newPairs(t, policy(`"max_usd_per_run":0.4,`+cachedRoute), func(t *testing.T, r rig) {
		first := r.Call(r.unit("faq"))
		testkit.Equal(t, "answer", r.answer(first).Text, unitReply.Text)
		testkit.Equal(t, "from the cache", r.Call(r.unit("faq")).Body, first.Body)
		r.wentOut(1)

		unlimited := r.Call(r.encode("S", says("Hello", 0)))
		r.answer(unlimited)
		sent := r.Provider.Last()
		if sent.NoLimit || sent.Output > 26_000 || fmt.Sprint(sent.Output) != unlimited.Header.Get("Farecap-Output-Limit") {
			t.Errorf("the limit that was sent is not a share of the cap: %s", sent.Body())
		}
		r.booked("S 0.0063", "S 0 cached", "S 0.0063")

		r.addModelH(r.form.Dialogue)
		whatIf := r.API(http.MethodPost, "/tenants/acme/what-if", `{"routes":{"S":{"models":["H"]}}}`)
		has(t, whatIf.Body, `"0.00798"`)
	})
}

func TestAChatCallStepsDownFromOpenAIToClaude(t *testing.T) {
	r := startPair(t, form{wire.Chat, true}, wire.Chat, policy(`"max_usd_per_run":0.012,`+sThenH))
	claude := r.addModelH(wire.Messages)
	for _, want := range []string{"S proceed", "H downgrade"} {
		response := r.Call(r.unit("draft"))
		testkit.Equal(t, "answer", r.answer(response).Text, unitReply.Text)
		testkit.Equal(t, "decision", response.Header.Get("Farecap-Model")+" "+response.Header.Get("Farecap-Decision"), want)
	}
	testkit.Equal(t, "Claude's protocol", claude.Last().Protocol, wire.Protocol(wire.Messages))
	r.booked("S 0.0063", "H 0.00168 downgraded")
}

func TestAModelThatCantTakeARequestIsPassedOver(t *testing.T) {
	r := startPair(t, form{wire.Chat, false}, wire.Messages, policy(sThenH))
	seeded := with(r.unit("draft"), "seed", "7")
	refused(t, r.Call(seeded), models.InvalidRequest, "S can't serve", "seed")
	r.wentOut(0)

	r.addModelH(wire.Gemini)
	r.answer(r.Call(seeded))
	r.booked("H 0.00168")
	testkit.Equal(t, "the bill", r.API(http.MethodGet, "/tenants/acme/runs/r/entries", "").Text("items.0.why"), "Passed over S, as seed is not accepted by this model.")
	lacks(t, r.API(http.MethodPost, "/tenants/acme/what-if", "{}").Body, "0.0063")
}

func TestARefusalForMoneyNamesTheCheaperModelThatWasPassedOver(t *testing.T) {
	r := startPair(t, form{wire.Chat, false}, wire.Chat, policy(`"max_usd_per_run":0.003,`+sThenH))
	r.addModelH(wire.Messages)
	refused(t, r.Call(with(r.unit("draft"), "seed", "7")), models.BudgetExceeded, "Passed over H, as seed is not accepted")
}

func TestACallThatTheOutputLimitCutIsNeitherPassedOnNorCounted(t *testing.T) {
	r := startPair(t, form{wire.Messages, true}, wire.Chat, policy(`"max_irreversible_per_run":1,"tool_costs":{"pay":{"irreversible":true}}`))
	prompt := agentPrompt()
	r.Provider.Always(fakeprovider.Reply{Cut: true, Calls: []wire.ToolCall{{Name: "pay", Arguments: `{"ci`}}})
	cut := r.answer(r.Call(r.encode("S", prompt)))
	testkit.Equal(t, "cut, with no call", cut.Cut && len(cut.Calls) == 0, true)
	testkit.Equal(t, "calls of the retry", len(r.turn(&prompt, calling("pay")).Calls), 1)
}

func TestOpenAIGetsNoOtherModelsReasoningText(t *testing.T) {
	r := startPair(t, form{wire.Chat, false}, wire.Chat, "{}")
	r.PutModel("H", `{"provider":"fake","upstream_model":"gpt-4o"}`)
	const history = `[{"role":"user","content":"Hi"},{"role":"assistant","reasoning_content":"Hmm.","content":"Yes?"},{"role":"user","content":"Go"}]`
	for model, kept := range map[string]bool{"S": true, "H": false} {
		r.answer(r.Call(with(r.encode(model, agentPrompt()), "messages", history)))
		testkit.Equal(t, model, strings.Contains(string(r.Provider.Last().Body()), "Hmm."), kept)
	}
}

func TestReasoningGoesBackOnlyToItsIssuer(t *testing.T) {
	r := startPair(t, form{wire.Chat, false}, wire.Messages, "{}")
	other := r.addModelH(wire.Messages)
	prompt := agentPrompt()
	r.Provider.Always(fakeprovider.Reply{Blocks: []string{`{"type":"redacted_thinking","data":"SECRET"}`}, Calls: calling("search").Calls})
	answer := r.answer(r.Call(r.encode("S", prompt)))
	prompt.Messages = append(prompt.Messages, answer.Message(), wire.ResultsMessage(wire.ToolResult{ID: answer.Calls[0].ID, Text: "done"}))

	r.answer(r.Call(r.encode("H", prompt)))
	lacks(t, string(other.Last().Body()), "SECRET")
	r.answer(r.Call(r.encode("S", prompt)))
	has(t, string(r.Provider.Last().Body()), "SECRET")
	r.Caller = r.AddTenant("rival", "{}")
	r.answer(r.Call(r.encode("S", prompt)))
	lacks(t, string(r.Provider.Last().Body()), "SECRET")

	var stored []string
	r.await("the rows are in their table", func() bool {
		return r.Store.Read.Table("kept_reasoning").Pluck("sealed", &stored).Error == nil && len(stored) == 3
	})
	lacks(t, strings.Join(stored, ""), "SECRET")
}

func TestATranslatedTurnCanGoBackToTheClientsOwnVendor(t *testing.T) {
	reasoned := fakeprovider.Reply{Raw: `{"choices":[{"message":{"reasoning_content":"Hmm.","content":"Looking.","tool_calls":[` +
		`{"id":"call_0","function":{"name":"search","arguments":"{}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":1,"completion_tokens":1}}`}
	for client, place := range map[wire.Dialogue]struct{ reply, history string }{
		wire.Messages:  {`{"role":role,"content":content}`, "messages.1"},
		wire.Gemini:    {"candidates.0.content", "contents.1"},
		wire.Responses: {`[output.0,output.1,output.2,{"type":!"function_call_output","call_id":output.2.call_id,"output":!"done"}]`, "input"},
	} {
		t.Run(client.Endpoint().Name, func(t *testing.T) {
			r := startPair(t, form{client, false}, wire.Chat, "{}")
			own := r.addModelH(client)
			r.Provider.Always(reasoned)
			prompt := agentPrompt()
			body := r.encode("S", prompt)
			if client == wire.Gemini {
				lacks(t, r.Call(body).Body, "Hmm.")
				body = with(body, "generationConfig.thinkingConfig", `{"includeThoughts":true}`)
			}
			response := r.Call(body)
			has(t, response.Body, "Hmm.")
			answer := r.answer(response)
			prompt.Messages = append(prompt.Messages, answer.Message(), wire.ResultsMessage(wire.ToolResult{ID: answer.Calls[0].ID, Text: "done"}))
			r.answer(r.Call(with(r.encode("H", prompt), place.history, response.Get(place.reply).Raw)))
			has(t, string(own.Last().Body()), "Looking.")
		})
	}
}

func TestReasoningThatAnotherProviderIssuedIsDropped(t *testing.T) {
	r := startPair(t, form{wire.Responses, false}, wire.Responses, policy(sThenH))
	r.Provider.Script(func(call fakeprovider.Call) fakeprovider.Reply {
		if strings.Contains(string(call.Body()), "FOREIGN") {
			return fakeprovider.Reply{Status: http.StatusBadRequest, Raw: `{"error":{"code":"invalid_encrypted_content"}}`}
		}
		return unitReply
	})
	history := `[{"type":"reasoning","encrypted_content":"FOREIGN"},{"role":"assistant","content":"Hi"},{"role":"user","content":"More"}]`
	r.answer(r.Call(with(r.unit("draft"), "input", history)))
	r.booked("S 0.0063")
}

func TestCodexsToolsKeepTheirNamespacesAndFreeText(t *testing.T) {
	r := startPair(t, form{wire.Responses, false}, wire.Messages, policy(`"max_cost_per_run":10,"tool_costs":{"read.file":{"cost_weight":3}}`))
	tools := `[{"type":"custom","name":"patch"},{"type":"function","name":"wait"},{"type":"namespace","name":"agents","tools":[{"type":"function","name":"wait"}]},` +
		`{"type":"function","name":"read.file"}]`
	r.Provider.Script(func(call fakeprovider.Call) (reply fakeprovider.Reply) {
		for _, tool := range call.Decode().Tools {
			reply.Calls = append(reply.Calls, wire.ToolCall{Name: tool.Name, Arguments: `{"input":"a\nb"}`})
		}
		return reply
	})
	output := r.Call(with(r.unit("S"), "tools", tools)).Get("output")
	testkit.Equal(t, "calls", output.Get("#.[type,namespace,name,input]").Raw,
		`[["custom_tool_call","patch","a\nb"],["function_call","wait"],["function_call","agents","wait"],["function_call","read.file"]]`)
	testkit.Equal(t, "weighed by the client's name", r.Run("r").Risk.String(), "6")
}

func TestAProviderThatFailsHalfwayEndsATranslatedStreamWithAnError(t *testing.T) {
	for _, client := range []wire.Dialogue{wire.Chat, wire.Responses, wire.Gemini} {
		t.Run(client.Endpoint().Name, func(t *testing.T) {
			r := startPair(t, form{client, true}, wire.Messages, "{}")
			r.Provider.Always(fakeprovider.Reply{Text: "one two", Calls: calling("search").Calls, PauseAfter: 9, Drop: true})
			response := r.Call(r.encode("S", agentPrompt()))
			has(t, response.Body, "one ", "disconnected before the end")
			lacks(t, response.Body, "search")
			testkit.Equal(t, "tool calls counted", r.Run("r").ToolCalls, 0)

			r.Provider.Always(fakeprovider.Reply{Status: 529, Text: "Overloaded"})
			response = r.Call(r.unit("S"))
			testkit.Equal(t, "error", fmt.Sprint(response.Status, " ", response.Text("error.message"), response.Text("type")), "503 Overloaded")
		})
	}
}

func TestChatToolsGoAsResponsesWhereOpenAIRefusesThem(t *testing.T) {
	const tools = `[{"type":"function","function":{"name":"search"}}]`
	for name, test := range map[string]struct {
		model, vendor string
		fields        []string
		want          wire.Protocol
	}{
		"by default":              {"gpt-6.1-sol", "openai", []string{"tools", tools}, wire.Responses},
		"without tools":           {"gpt-6.1-sol", "openai", nil, wire.Chat},
		"with reasoning off":      {"gpt-5.6-sol", "openai", []string{"tools", tools, "reasoning_effort", `"none"`}, wire.Chat},
		"5.4 by default":          {"gpt-5.4", "openai", []string{"tools", tools}, wire.Chat},
		"5.4 with an effort":      {"gpt-5.4", "openai", []string{"tools", tools, "reasoning_effort", `"high"`}, wire.Responses},
		"a field of Chat's alone": {"gpt-6.1-sol", "openai", []string{"tools", tools, "seed", "7"}, wire.Chat},
		"a field that is unknown": {"gpt-6.1-sol", "openai", []string{"tools", tools, "novelty", "7"}, wire.Chat},
		"at an unknown server":    {"gpt-6.1-sol", "", []string{"tools", tools}, wire.Chat},
	} {
		t.Run(name, func(t *testing.T) {
			r := startChat(t, "{}")
			r.API(http.MethodPut, "/providers/fake", `{"vendor":"`+test.vendor+`"}`)
			r.PutModel("S", `{"upstream_model":"`+test.model+`"}`)
			r.Provider.Always(calling("search"))
			response := r.Call(with(r.unit("S"), test.fields...))
			testkit.Equal(t, "sent as", r.Provider.Last().Protocol.Endpoint().Name, test.want.Endpoint().Name)
			testkit.Equal(t, "the client's reply", response.Text("choices.0.message.tool_calls.0.function.name"), "search")
		})
	}
}

func TestAStepDownWithinOneProtocolFitsTheCheaperModel(t *testing.T) {
	adaptive := []string{"thinking", `{"type":"adaptive"}`, "output_config", `{"effort":"low"}`, "max_tokens", "4000"}
	for name, test := range map[string]struct {
		protocol                  wire.Dialogue
		vendor, cheaper           string
		fields                    []string
		path, sent, failsOverWith string
	}{
		"adaptive thinking":     {wire.Messages, "anthropic", "claude-haiku-4-5", adaptive, "[thinking.type,output_config]", `["enabled"]`, ""},
		"that it takes":         {wire.Messages, "anthropic", "claude-haiku-5-5", append(adaptive, "novelty", "1"), "[thinking.type,novelty]", `["adaptive",1]`, ""},
		"a thinking budget":     {wire.Messages, "anthropic", "claude-haiku-5-5", []string{"thinking", `{"type":"enabled","budget_tokens":1024}`, "max_tokens", "4000"}, "thinking.type", `"adaptive"`, ""},
		"a temperature":         {wire.Messages, "anthropic", "claude-haiku-5-5", []string{"temperature", "0"}, "", "", "temperature is not accepted"},
		"the usual temperature": {wire.Messages, "anthropic", "claude-haiku-5-5", []string{"temperature", "1"}, "temperature", "1", ""},
		"at an unknown server":  {wire.Messages, "", "claude-haiku-5-5", []string{"temperature", "0"}, "temperature", "0", ""},
		"an effort":             {wire.Responses, "openai", "gpt-4.1-nano", []string{"reasoning", `{"effort":"high"}`}, "reasoning", "", ""},
		"a high effort":         {wire.Responses, "openai", "gpt-5.3-codex", []string{"reasoning", `{"effort":"xhigh"}`}, "reasoning.effort", `"xhigh"`, ""},
		"a temperature on Chat": {wire.Chat, "openai", "gpt-6-luna", []string{"temperature", "0"}, "", "", "temperature is not accepted"},
		"with reasoning off":    {wire.Chat, "openai", "gpt-6-luna", []string{"temperature", "0", "reasoning_effort", `"none"`}, "temperature", "0", ""},
		"a thinking level": {
			wire.Gemini, "", "gemini-2.5-flash", []string{"generationConfig.thinkingConfig", `{"thinkingLevel":"LOW"}`}, "generationConfig.thinkingConfig", `{"thinkingBudget":2048}`, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := form{test.protocol, false}.start(t, policy(`"routes":{"draft":{"models":["H","S"]}}`))
			r.API(http.MethodPut, "/providers/fake", `{"vendor":"`+test.vendor+`"}`)
			r.PutModel("H", `{"upstream_model":"`+test.cheaper+`"}`)
			testkit.Equal(t, "answer", r.answer(r.Call(with(r.unit("draft"), test.fields...), "Farecap-Run", "r")).Text, unitReply.Text)
			r.wentOut(1)
			if test.failsOverWith != "" {
				testkit.Equal(t, "model", r.Entries()[0].Model, "S")
				has(t, r.API(http.MethodGet, "/tenants/acme/runs/r/entries", "").Body, "Passed over H, as "+test.failsOverWith)
				return
			}
			testkit.Equal(t, "model", r.Entries()[0].Model, "H")
			testkit.Equal(t, test.path, r.sent(test.path).Raw, test.sent)
		})
	}
}

func TestGeminiGetsTheBudgetLineApartFromToolResults(t *testing.T) {
	for _, client := range []wire.Dialogue{wire.Gemini, wire.Messages} {
		t.Run(client.Endpoint().Name, func(t *testing.T) {
			r := startPair(t, form{client, false}, wire.Gemini, policy(`"max_tool_calls_per_run":30`))
			prompt := agentPrompt()
			prompt.Messages = append(prompt.Messages,
				wire.Answer{Calls: []wire.ToolCall{{ID: "a", Name: "search", Arguments: "{}"}}}.Message(), wire.ResultsMessage(wire.ToolResult{ID: "a", Text: "found"}))
			r.answer(r.Call(r.encode("S", prompt)))
			testkit.Equal(t, "contents", r.sent("contents.[#.role,2.parts.#]").Raw, `[["user","model","user","user"],1]`)
			has(t, r.sent("contents.3.parts.0.text").Str, "[Budget]")
		})
	}
}

func TestAReplyWithNoEquivalentFailsOver(t *testing.T) {
	r := startPair(t, form{wire.Chat, false}, wire.Gemini, policy(sThenH))
	r.addModelH(wire.Messages)
	r.Provider.Always(fakeprovider.Reply{Raw: `{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}],"usageMetadata":{"promptTokenCount":100}}`})
	testkit.Equal(t, "answer", r.answer(r.Call(r.unit("draft"))).Text, unitReply.Text)
	has(t, r.API(http.MethodGet, "/tenants/acme/runs/r/entries", "").Body, "MALFORMED_FUNCTION_CALL", "The call failed, and its usage of $0.0003 was left unconfirmed")
}

func TestAnObservedCallToClaudeGetsTheLimitThatClaudeNeeds(t *testing.T) {
	r := startPair(t, form{wire.Chat, false}, wire.Messages, `{"observe_only":true}`)
	r.answer(r.Call(r.encode("S", says("Hello", 0))))
	testkit.Equal(t, "limit", r.Provider.Last().Output, 64_000)
}

func TestCountsAreTranslated(t *testing.T) {
	for _, provider := range allDialogues {
		t.Run(provider.Endpoint().Name, func(t *testing.T) {
			r := startPair(t, form{wire.Gemini, false}, provider, "{}")
			const contents = `{"contents":[{"role":"user","parts":[{"text":"one two"}]}]}`
			counts := []string{
				r.Caller.Do(http.MethodPost, "/v1beta/models/S:countTokens", contents).Text("totalTokens"),
				r.Caller.Do(http.MethodPost, "/v1beta/models/S:countTokens", `{"generateContentRequest":`+contents+`}`).Text("totalTokens"),
				r.Caller.Do(http.MethodPost, "/v1/messages/count_tokens", `{"model":"S","messages":[{"role":"user","content":"one two"}]}`).Text("input_tokens"),
			}
			testkit.Equal(t, "tokens", counts, slices.Repeat([]string{"6"}, 3))
			r.booked()
		})
	}
}
