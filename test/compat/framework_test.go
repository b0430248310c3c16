package compat

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/gatewaytest"
	"github.com/farecap/farecap/test/testkit"
)

func TestAFrameworksLoopIsStoppedAtItsLimit(t *testing.T) {
	need(t, "node", "install Node.js")
	if _, err := os.Stat("node_modules/ai"); err != nil {
		missing(t, "the Vercel AI SDK is not installed: run npm ci in compat")
	}
	for _, protocol := range []wire.Protocol{wire.Chat, wire.Responses, wire.Messages} {
		for _, streamed := range []bool{false, true} {
			t.Run(fmt.Sprint(protocol.Endpoint().Name, " stream=", streamed), func(t *testing.T) {
				r := gatewaytest.Start(t, protocol, `{"policy":{"max_usd_per_run":1,"max_irreversible_per_run":2,"tool_costs":{"refund":{"irreversible":true}}}}`)
				r.Provider.Script(func(call fakeprovider.Call) fakeprovider.Reply {
					return fakeprovider.Reply{Text: "Next.", Calls: []wire.ToolCall{{Name: "refund", Arguments: fmt.Sprintf(`{"order":%d}`, call.Number)}}}
				})
				key := r.WithKey(auth.KeyRequest{Kind: auth.RunKey, Tenant: r.Terms(), Run: "refunds"}).Key
				agent := exec.CommandContext(t.Context(), "node", "agent.mjs", protocol.Endpoint().Name, fmt.Sprint(streamed), r.URL, key)
				agent.Stderr = t.Output()
				printed, err := agent.Output()
				testkit.Must(t, err)
				var ended struct {
					Refunded           []int
					Text, FinishReason string
				}
				testkit.Must(t, json.Unmarshal(printed, &ended))
				testkit.Equal(t, "refunds", ended.Refunded, []int{1, 2})
				testkit.Equal(t, "finish reason", ended.FinishReason, "stop")
				if !strings.Contains(ended.Text, "max_irreversible_per_run") {
					t.Errorf("the answer %q doesn't name the limit", ended.Text)
				}
				testkit.Equal(t, "status", r.Run("refunds").Status, models.Paused)
				testkit.Equal(t, "budget lines in the last request", strings.Count(string(r.Provider.Last().Body()), "[Budget]"), 3)
			})
		}
	}
}

func need(t *testing.T, program, how string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		missing(t, program+" is not on PATH: "+how)
	}
}

// missing skips a test that needs another program, unless every test must run.
func missing(t *testing.T, why string) {
	t.Helper()
	if os.Getenv("FARECAP_TEST_ALL") != "" {
		t.Fatal(why)
	}
	t.Skip(why)
}
