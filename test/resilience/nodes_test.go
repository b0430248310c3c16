package resilience

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

// cluster starts three nodes at the same moment on an empty database, each with a folder of its own.
func cluster(t *testing.T, env ...string) (*site, []*apptest.Process) {
	t.Helper()
	needPostgres(t)
	data := testkit.Database(t)
	nodes := make([]*apptest.Process, 3)
	data.Secret = secret
	var starts sync.WaitGroup
	for index := range nodes {
		own := data
		own.Dir = t.TempDir()
		starts.Go(func() { nodes[index] = apptest.Serve(t, own, env...) })
	}
	starts.Wait()
	if t.Failed() {
		t.FailNow()
	}
	s := setUp(t, data, nodes[0].Client)
	s.everywhere(nodes, "")
	return s, nodes
}

// everywhere waits until a call on each node gets a certain code.
func (s *site) everywhere(nodes []*apptest.Process, code string) {
	s.t.Helper()
	for _, node := range nodes {
		testkit.Eventually(s.t, "calls get the code "+strconv.Quote(code), func() bool {
			response := s.call(node, "probe")
			return response.Status != 0 && codeOf(response) == code
		})
	}
}

func TestNodesShareTheirLimits(t *testing.T) {
	t.Parallel()
	s, nodes := cluster(t)
	before := len(s.provider.Calls())
	slow := fullReply
	slow.Delay = 50 * time.Millisecond
	s.provider.Always(slow)
	codes := atOnce(1000, func(number int) string {
		response := s.send(nodes[number%3], chat("Hello", number%2 == 0), "Farecap-Run", "capped", "Farecap-Cap-Usd", "1")
		return fmt.Sprint(response.Status, codeOf(response))
	})
	t.Logf("1,000 calls against a cap for 100: %v", codes)
	testkit.Equal(t, "answers", codes, map[string]int{"200": 100, "402budget_exceeded": 900})
	testkit.Equal(t, "calls that went out", len(s.provider.Calls())-before, 100)

	nodes[0].API("PUT", "/plans/strict", `{"policy":{"max_irreversible_per_run":2,"tool_costs":{"refund":{"irreversible":true}}}}`)
	nodes[0].API("PUT", "/tenants/agents", `{"plan":"strict"}`)
	allowed := atOnce(90, func(number int) string {
		body := fmt.Sprintf(`{"name":"refund","arguments":{"charge":%d}}`, number)
		response, _ := nodes[number%3].As(s.key).Try("POST", "/api/v1/tenants/agents/runs/r/tool-calls", body)
		return response.Text("allowed")
	})
	testkit.Equal(t, "irreversible tool calls allowed", allowed["true"], 2)
	farecap(t, s.data, "verify")
}

func TestARunStaysWithItsProviderOnEveryNode(t *testing.T) {
	t.Parallel()
	s, nodes := cluster(t)
	second := fakeprovider.Start(t)
	second.Always(fullReply)
	nodes[0].API("PUT", "/providers/second", fmt.Sprintf(`{"protocol":"openai","base_url":%q,"api_key":%q}`, second.BaseURL("openai"), fakeprovider.Key))
	nodes[0].API("PUT", "/models/gpt", `{"providers":[{"provider":"fake-openai"},{"provider":"second"}]}`)
	for _, node := range nodes {
		testkit.Eventually(t, "the node has the list", func() bool { return node.API("GET", "/models/gpt", "").Text("providers.#") == "2" })
	}
	s.provider.Always(fakeprovider.Reply{Status: http.StatusInternalServerError})
	s.call(nodes[0], "moved")
	s.provider.Always(fullReply)
	for _, node := range nodes {
		s.call(node, "moved")
		s.call(node, "other")
	}
	testkit.Equal(t, "calls at the second provider", len(second.Calls()), 1+len(nodes))
}

func TestACallWaitsForAnotherNodesHold(t *testing.T) {
	t.Parallel()
	s, nodes := cluster(t)
	nodes[0].API("PUT", "/tenants/acme/runs/tight", `{"max_usd_per_run":"0.015"}`)
	before := len(s.provider.Calls())
	gate := make(chan struct{})
	cheap := fullReply
	cheap.Usage = nil
	cheap.Until = gate
	s.provider.Always(cheap)
	first := later(func() apptest.Response { return s.call(nodes[0], "tight") })
	s.awaitCalls(before + 1)
	second := later(func() apptest.Response { return s.call(nodes[1], "tight") })
	testkit.Eventually(t, "the second call waits", func() bool { return metric(t, nodes[1], "farecap_waiting_calls") == 1 })
	close(gate)
	wantAnswered(t, first())
	wantAnswered(t, second())
}

func TestEditsReachEveryNode(t *testing.T) {
	t.Parallel()
	s, nodes := cluster(t)
	page := openLivePage(t, nodes[2], signIn(nodes[1], "acme"))
	defer page.Body.Close()
	refreshed := later(func() bool {
		for events := bufio.NewScanner(page.Body); events.Scan(); {
			if events.Text() == "event: refresh" {
				return true
			}
		}
		return false
	})
	wantAnswered(t, s.call(nodes[0], "seen"))
	testkit.Equal(t, "the live page was told", refreshed(), true)

	nodes[0].API("PUT", "/tenants/acme/policy", `{"max_usd_per_day":"0.001"}`)
	s.everywhere(nodes, "budget_exceeded")
	nodes[1].API("PUT", "/tenants/acme/policy", `{}`)
	s.everywhere(nodes, "")

	before := len(s.provider.Calls())
	release := s.stall()
	open := later(func() apptest.Response { return s.send(nodes[2], chat("Hello", true)) })
	s.awaitCalls(before + 1)
	nodes[0].API("PUT", "/halt", `{"halted":true}`)
	wantWords(t, "the open stream", open().Body, "tenant_suspended")
	release()
	s.everywhere(nodes, "tenant_suspended")
	nodes[1].API("PUT", "/halt", `{"halted":false}`)

	key := nodes[0].API("POST", "/keys", `{"kind":"service"}`)
	s.key = key.Text("key")
	s.everywhere(nodes, "")
	nodes[2].API("DELETE", "/keys/"+key.Text("id"), "")
	s.everywhere(nodes, "unauthorized")
}

const digest = `"kind":"digest","sources":[{"name":"Prices","text":"Pro costs $49."}]`

func TestBackgroundWorkRunsOnce(t *testing.T) {
	t.Parallel()
	var deliveries, meterEvents atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { deliveries.Add(1) }))
	t.Cleanup(receiver.Close)
	fake, stripeEnv := startStripe(t)
	fake.SetFaults(func(request fakestripe.Request) fakestripe.Fault {
		if request.IsEvent() {
			meterEvents.Add(1)
		}
		return fakestripe.NoFault
	})
	s, nodes := cluster(t, stripeEnv...)
	nodes[0].API("PUT", "/webhooks/ops", fmt.Sprintf(`{"url":%q,"events":["digest.ready","digest.needs_review"]}`, receiver.URL))
	nodes[0].API("PUT", "/tenants/reader", `{}`)
	nodes[0].API("PUT", "/tenants/reader/workflows/watch", `{`+digest+`,"schedule":"0 0 29 2 *"}`)
	nodes[0].API("PUT", "/tenants/payer", `{"stripe_customer":"cus_1"}`)
	nodes[0].API("POST", "/billing/sync", "") // From now on it has a nightly visit.
	nodes[0].API("POST", "/tenants/payer/runs/r/charges", `{"cost_usd":"0.25"}`)

	db := testkit.Open(t, s.data)
	testkit.Must(t, db.Write.Exec("UPDATE stripe_customers SET due = 1, claim_at = 1; UPDATE jobs SET due = 1").Error) // Their time has come.
	testkit.Eventually(t, "the digest is announced and the usage sent", func() bool { return deliveries.Load() > 0 && meterEvents.Load() > 0 })
	// A node that stops before it has recorded a delivery leaves it to be sent again.
	testkit.Eventually(t, "the delivery is recorded", func() bool {
		return count(t, db, "(SELECT id FROM deliveries WHERE status = 'pending') AS pending") == 0
	})
	for _, node := range nodes {
		testkit.Equal(t, "exit code", node.Shutdown(), 0)
	}
	testkit.Equal(t, "scheduled runs", count(t, db, "workflow_runs"), 1)
	testkit.Equal(t, "deliveries", deliveries.Load(), 1)
	testkit.Equal(t, "meter events", meterEvents.Load(), 1)
	testkit.Equal(t, "in Stripe", fake.Total("cus_1"), 250_000)
}

func startStripe(t *testing.T) (fake *fakestripe.Stripe, env []string) {
	fake = fakestripe.New(time.Now)
	fake.Subscribe("cus_1", time.Now().Add(-time.Hour))
	server := httptest.NewServer(fake)
	t.Cleanup(server.Close)
	return fake, []string{"STRIPE_API_KEY=" + fakestripe.TestKey, "FARECAP_STRIPE_URL=" + server.URL}
}

func TestADeadNodesWorkflowIsTakenOver(t *testing.T) {
	t.Parallel()
	needPostgres(t)
	s, doomed := start(t, testkit.Database(t))
	doomed.API("PUT", "/tenants/acme/policy", `{"routes":{"condense":{"models":["gpt"],"max_output_tokens":100,"min_output_tokens":10}}}`)
	doomed.API("PUT", "/tenants/acme/workflows/watch", `{`+digest+`,"max_usd_per_run":"1"}`)
	release := s.stall()
	path := "/tenants/acme/runs/" + doomed.API("POST", "/tenants/acme/workflows/watch/runs", `{}`).Text("id")
	s.awaitCalls(1)
	heir := apptest.Serve(t, s.data)
	doomed.Kill()
	release()
	testkit.Eventually(t, "the other node ends the hold and the run", func() bool {
		return heir.API("GET", path, "").Get("[status,held_usd,unconfirmed_usd]").Raw == `["finished","0","0.01"]`
	})
	farecap(t, s.data, "verify")
}

func TestAFrozenNodeStillSettles(t *testing.T) {
	t.Parallel()
	needPostgres(t)
	s, frozen := start(t, testkit.Database(t))
	other := apptest.Serve(t, s.data)
	release := s.stall()
	answer := later(func() apptest.Response { return s.call(frozen, "slow") })
	s.awaitCalls(1)
	testkit.Must(t, frozen.Command.Process.Signal(syscall.SIGSTOP))
	testkit.Eventually(t, "it is taken for dead", func() bool { return usage(other, "unconfirmed_usd") == "0.01" })
	release()
	testkit.Must(t, frozen.Command.Process.Signal(syscall.SIGCONT))
	wantAnswered(t, answer())
	testkit.Equal(t, "usage", usage(other, "[charge_usd,held_usd,unconfirmed_usd]"), `["0.01","0","0"]`)
	testkit.Equal(t, "flags", other.API("GET", "/tenants/acme/runs/slow/entries", "").Text("items.#.flags"), `[["interrupted"],["correction"]]`)
	s.everywhere([]*apptest.Process{frozen, other}, "")
	farecap(t, s.data, "verify")
}
