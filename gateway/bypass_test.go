package gateway_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

// events is a raw stream with these data.
func events(data ...string) fakeprovider.Reply {
	return fakeprovider.Reply{Raw: "data: " + strings.Join(data, "\n\ndata: ") + "\n\n"}
}

// toolChunks is a Chat stream with one chunk for each list of tool_calls entries.
func toolChunks(entries ...string) fakeprovider.Reply {
	var data []string
	for _, entry := range entries {
		data = append(data, `{"id":"x","choices":[{"index":0,"delta":{"tool_calls":[`+entry+`]}}]}`)
	}
	const last = `{"id":"x","choices":[{"index":0,"delta":{},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":9}}`
	return events(append(data, last, "[DONE]")...)
}

// piece is an entry of tool_calls. fields come before its function, and an empty name is left out.
func piece(fields, name, arguments string) string {
	function := `"arguments":` + strconv.Quote(arguments)
	if name != "" {
		function += `,"name":"` + name + `"`
	}
	return `{` + fields + `"function":{` + function + `}}`
}

func TestCallsThatAStreamDoesNotNumberAreEachJudged(t *testing.T) {
	t.Parallel()
	three := func(fields string) []string {
		return []string{piece(fields, "refund", `{"id":"ch_1"}`), piece(fields, "refund", `{"id":"ch_2"}`), piece(fields, "refund", `{"id":"ch_3"}`)}
	}
	for name, test := range map[string]struct {
		chunks []string
		// passed is how many refunds reach the caller under a limit of one.
		passed int
	}{
		"no index and empty ids":      {three(`"id":"",`), 1},
		"no index and one id":         {three(`"id":"call",`), 1},
		"one index and one id":        {three(`"index":0,"id":"call",`), 1},
		"all in one chunk":            {[]string{strings.Join(three(""), ",")}, 1},
		"after another tool":          {append([]string{piece("", "look", `{}`)}, three("")...), 1},
		"names apart from arguments":  {[]string{piece("", "refund", ""), piece("", "", `{"id":"ch_1"}`), piece("", "refund", ""), piece("", "", `{"id":"ch_2"}`)}, 1},
		"arguments run together":      {[]string{piece(`"index":0,`, "refund", `{"id":"ch_1"}{"id":"ch_2"}`)}, 0},
		"interleaved":                 {[]string{piece("", "refund", `{"id":`), piece("", "refund", `{"id":`), piece("", "", `"ch_1"}`), piece("", "", `"ch_2"}`)}, 0},
		"a name behind another":       {[]string{three("")[0], piece(`"index":1,`, "look", ""), piece(`"index":1,`, "refund", `{"id":"ch_2"}`)}, 1},
		"one call that repeats names": {[]string{piece(`"index":0,`, "refund", ""), piece(`"index":0,`, "refund", `{"a":"}\"{",`), piece(`"index":0,`, "refund", `"id":"ch_1"}`), piece(`"index":0,`, "refund", "")}, 1},
		"a name in parts":             {[]string{piece("", "ref", ""), piece("", "und", `{"id":"ch_1"}`), three("")[1]}, 1},
		"one call with no index":      {[]string{piece("", "refund", `{"id":`), piece("", "refund", `"ch_1"}`)}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := form{wire.Chat, true}.start(t, policy(`"max_irreversible_per_run":1,"tool_costs":{"refund":{"irreversible":true}}`))
			r.Provider.Always(toolChunks(test.chunks...))
			response := r.Call(r.encode("S", agentPrompt()))
			testkit.Equal(t, "status", response.Status, http.StatusOK)
			testkit.Equal(t, "refunds that reached the caller", strings.Count(response.Body, "ch_"), test.passed)
		})
	}
}

const codexRequest = `{"model":"S","input":[{"type":"additional_tools","role":"developer","tools":[{"type":"custom","name":"exec"}]},` +
	`{"role":"user","content":"Tidy up."}]}`

func execReply(script string) fakeprovider.Reply {
	return fakeprovider.Reply{Raw: `{"id":"x","status":"completed","usage":{"input_tokens":9,"output_tokens":9},` +
		`"output":[{"type":"custom_tool_call","call_id":"call_1","name":"exec","input":` + strconv.Quote(script) + `}]}`}
}

func TestAScriptCannotRunABannedTool(t *testing.T) {
	t.Parallel()
	const banned = `"max_irreversible_per_run":0,"tool_costs":{"apply_patch":{"irreversible":true},"mcp__my-shop__refund":{"irreversible":true}}`
	r := form{wire.Responses, false}.start(t, policy(banned))
	run := 0
	for script, passes := range map[string]bool{
		`await tools.apply_patch("*** Delete File: a")`:       false,
		"await tools\n  ?.apply_patch(patch)":                 false,
		`await tools["apply_patch"](patch)`:                   false,
		`const {apply_patch: edit} = tools; await edit(text)`: false,
		"const t = tools\nawait t.apply_patch(text)":          false,
		`eval("tools.apply_patch(text)")`:                     false,
		`await tools.mcp__my_shop__refund({})`:                false,
		`await tools.read({cmd: "grep apply_patch tools/a"})`: true,
		`await mytools.apply_patch_notes()`:                   true,
	} {
		run++
		t.Run(script, func(t *testing.T) {
			r.Provider.Always(execReply(script))
			response := r.Call(codexRequest, "Farecap-Run", strconv.Itoa(run))
			testkit.Equal(t, "status", response.Status, http.StatusOK)
			testkit.Equal(t, "the script reached the caller", strings.Contains(response.Body, "custom_tool_call"), passes)
		})
	}
}

func TestEachWeighedToolInAScriptIsCounted(t *testing.T) {
	t.Parallel()
	r := form{wire.Responses, false}.start(t, policy(`"on_stuck":"enforce","tool_costs":{"exec_command":{"cost_weight":5}}`))
	r.Provider.Always(execReply(strings.Repeat(`await tools.exec_command({cmd: "ls"});`, 4) + `tools.update_plan({})`))
	has(t, r.Call(codexRequest).Body, "custom_tool_call")
	testkit.Equal(t, "risk", r.Run("r").Risk.String(), "21")
}

func TestARefusedScriptCountsForNothing(t *testing.T) {
	t.Parallel()
	r := form{wire.Responses, false}.start(t, policy(`"max_irreversible_per_run":2,"tool_costs":{"refund":{"irreversible":true}}`))
	r.Provider.Always(execReply(strings.Repeat(`await tools.refund({});`, 3)))
	response := r.Call(codexRequest)
	lacks(t, response.Body, "custom_tool_call")
	has(t, response.Body, "max_irreversible_per_run", "refund")
	testkit.Equal(t, "calls that were counted", r.Run("r").ToolCalls, 0)
}
