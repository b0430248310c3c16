package resilience

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/fakeplatform"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/workflows/agent/sample"
)

// closedAddress stands for each service that a server would call by itself when it opens a fixture. A fake's own
// port could belong to another test by then.
const closedAddress = "http://127.0.0.1:1"

// translatedChat is a Chat request for a model that speaks Messages.
const translatedChat = `{"model":"claude","max_tokens":100,"messages":[{"role":"user","content":"Search."}],` +
	`"tools":[{"type":"function","function":{"name":"search","parameters":{"type":"object"}}}]}`

// reasonedToolCall answers translatedChat for one cent, with reasoning that Farecap must keep.
var reasonedToolCall = fakeprovider.Reply{Raw: `{"id":"msg_1","type":"message","role":"assistant","model":"claude","stop_reason":"tool_use",
	"content":[{"type":"redacted_thinking","data":"opaque"},{"type":"tool_use","id":"toolu_1","name":"search","input":{}}],
	"usage":{"input_tokens":10,"output_tokens":100}}`}

// useEverything puts rows in every table that the binary can fill in seconds.
func (s *site) useEverything(node *apptest.Process, stripe *fakestripe.Stripe) {
	stripe.Subscribe("cus_1", time.Now().Add(-time.Hour))
	node.API("PUT", "/webhooks/ops", `{"url":"`+closedAddress+`"}`)
	node.API("PUT", "/plans/default", `{"monthly_fee_usd":"49","markup_percent":"25"}`)
	node.API("PUT", "/tenants/acme", `{"name":"Café Acme","time_zone":"Europe/Paris","stripe_customer":"cus_1","terms":{"max_usd_per_month":500}}`)
	node.API("PUT", "/tenants/acme/policy", `{"max_tool_calls_per_run":30,"max_calls_per_minute":600,"tool_costs":{"refund":{"needs_approval":true}}}`)
	node.API("POST", "/tenants/acme/top-up", `{"id":"launch","month_usd":20}`)
	node.API("PUT", "/tenants/latecomer", `{}`)

	addPeople(node)
	s.makeCalls(node)
	s.limitSpenders(node)
	s.askForApprovals(node)
	s.runWorkflows(node)
	s.buyCredit(node, stripe)
	s.usePlatform(node)
	s.changePrices(node)
	giveCredits(node, stripe)
	node.API("POST", "/billing/sync", "")
}

func addPeople(node *apptest.Process) {
	node.API("PUT", "/email", `{"host":"127.0.0.1","port":1,"security":"none","from":"Farecap <farecap@example.com>"}`)
	node.API("PUT", "/sso", `{"issuer":"`+closedAddress+`","client_id":"farecap","client_secret":"made-up","admin_group":"platform",
		"domains":[{"domain":"acme.example","tenant":"acme"}]}`)
	signIn(node, "acme")
	node.API("POST", "/tenants/acme/sign-in-links", `{"email":"unused@example.com"}`)
	node.As("").Do("POST", "/sign-in", "email=member@example.com&password=wrong-password", "Content-Type", "application/x-www-form-urlencoded")
	node.API("POST", "/invitations", `{"email":"invited@example.com","admin":true}`)
	node.API("POST", "/invitations", `{"email":"removed@example.com","tenant":"acme"}`)
	people := node.API("GET", "/people?tenant=acme", "")
	node.API("PUT", "/people/"+people.Text(`items.#(email=="member@example.com").id`)+"/subscriptions", `{"topics":["digest.ready"]}`)
	node.API("DELETE", "/people/"+people.Text(`items.#(email=="removed@example.com").id`), "")
}

func (s *site) makeCalls(node *apptest.Process) {
	s.provider.Script(callToolsIfOffered)
	for range 2 {
		wantAnswered(s.t, s.send(node, chat("What is a cap?", false), "Farecap-Run", "chat", "Farecap-Task", "faq"))
	}
	wantAnswered(s.t, s.send(node, withTools(chat("Search.", true)), "Farecap-Run", "chat"))
	wantAnswered(s.t, node.NewKey(`{"kind":"tenant","tenant":"acme"}`).Do("POST", "/v1/responses", `{"model":"gpt","input":"Hello"}`))
	node.API("POST", "/tenants/acme/runs/search/charges", `{"id":"search-1","cost_usd":"0.25"}`)

	node.API("PUT", "/tenants/acme/provider-headers/fake-anthropic", `{"headers":{"anthropic-workspace-id":"wrkspc_1"}}`)
	s.provider.Always(reasonedToolCall)
	wantAnswered(s.t, s.send(node, translatedChat, "Farecap-Run", "translated"))
	s.provider.Always(fullReply)
}

// limitSpenders has a sub-agent spend with a capped key, for a user with a cap.
func (s *site) limitSpenders(node *apptest.Process) {
	node.API("PUT", "/tenants/acme/users/user-1", `{"max_usd_per_day":5}`)
	node.API("PUT", "/tenants/acme/runs/study", `{"max_usd_per_run":"0.20"}`)
	capped := node.NewKey(`{"kind":"tenant","tenant":"acme","name":"capped","user":"user-1","max_usd_total":"0.50","allowed_models":["gpt"]}`)
	wantAnswered(s.t, capped.Do("POST", chatPath, chat("Hello", false)))
	wantAnswered(s.t, s.send(node, chat("Hello", false), "Farecap-Run", "study-pricing", "Farecap-Parent-Run", "study", "Farecap-User", "user-1"))
}

// askForApprovals leaves one that was used, and one that is pending.
func (s *site) askForApprovals(node *apptest.Process) {
	answer := s.askToRefund(node)
	decideNext(s.t, node, "approve")
	wantAnswered(s.t, answer())
	s.provider.Always(fullReply)
	node.API("POST", "/tenants/acme/runs/waiting/tool-calls", `{"id":"refund-7","name":"refund","arguments":{"order":7}}`)
}

func (s *site) runWorkflows(node *apptest.Process) {
	s.provider.Script(callToolsIfOffered)
	defer s.provider.Always(fullReply)
	node.API("PUT", "/tenants/acme/workflows/watch", `{`+digest+`}`)
	trigger := node.API("POST", "/tenants/acme/workflows/watch/trigger", `{}`)
	address, err := url.Parse(trigger.Text("url"))
	testkit.Must(s.t, err)
	started := node.As("").Do("POST", address.Path, "{}", apptest.Sign(s.t, trigger.Text("secret"), "delivery-1", time.Now(), "{}")...)
	testkit.Equal(s.t, started.Body, started.Status, http.StatusAccepted)
	testkit.Eventually(s.t, "the digest has ended", func() bool {
		return node.API("GET", "/tenants/acme/runs/"+started.Text("id"), "").Text("status") != "running"
	})
	s.pauseAnAgent(node)
}

// pauseAnAgent leaves a workflow's run halfway, with its saved steps.
func (s *site) pauseAnAgent(node *apptest.Process) {
	tools := httptest.NewServer(sample.NewDisputes())
	s.t.Cleanup(tools.Close)
	node.API("PUT", "/tenants/shop", `{}`)
	node.API("PUT", "/tenants/shop/policy", `{"max_tool_calls_per_run":1}`)
	node.API("PUT", "/tenants/shop/workflows/disputes",
		fmt.Sprintf(`{"kind":"agent","instructions":%q,"task":%q,"mcp_servers":[{"name":"shop","url":%q}]}`, sample.Instructions, sample.Task, tools.URL))
	path := "/tenants/shop/runs/" + node.API("POST", "/tenants/shop/workflows/disputes/runs", `{}`).Text("id")
	testkit.Eventually(s.t, "the agent has paused", func() bool { return node.API("GET", path, "").Text("output") != "" })
}

// buyCredit leaves a balance that never expires, and an automatic top-up.
func (s *site) buyCredit(node *apptest.Process, stripe *fakestripe.Stripe) {
	node.API("PUT", "/plans/prepaid", `{"prepaid":true,"welcome_credit_usd":2,"credit_packs":[{"price":10,"credit_usd":10}]}`)
	node.API("PUT", "/tenants/buyer", `{"plan":"prepaid"}`)
	checkout := node.API("POST", "/tenants/buyer/checkout", `{}`)
	stripe.Pay(checkout.Text("stripe_session"), fakestripe.GoodCard)
	node.API("GET", "/tenants/buyer/checkout/"+checkout.Text("id"), "")
	node.API("POST", "/tenants/buyer/grants", `{"id":"contract","amount_usd":50,"paid_usd":45}`)
	node.API("PUT", "/tenants/buyer/auto-top-up", `{"threshold_usd":1,"monthly_max":10,"consent":true}`)
	wantAnswered(s.t, s.send(node, chat("Hello", false), "Farecap-Tenant", "buyer"))
}

// usePlatform spends on audio and on a hold, and leaves a provider batch and another hold open.
func (s *site) usePlatform(node *apptest.Process) {
	s.addPlatform(node)
	s.postFile(node, "/v1/audio/transcriptions", "model", "whisper-1", fakeplatform.WAV(1))
	node.API("POST", "/tenants/acme/runs/media/holds", `{"id":"video-1","task":"render","max_cost_usd":"0.50"}`)
	node.API("POST", "/tenants/acme/runs/media/holds/video-1/settle", `{"cost_usd":"0.31"}`)
	node.API("POST", "/tenants/acme/runs/render/holds", `{"id":"video-2","max_cost_usd":"0.50"}`)
	s.sendBatch(node, 2)
	node.API("PUT", "/providers/fake-openai", fmt.Sprintf(`{"base_url":"%s/v1","api_key":%q}`, closedAddress, fakeprovider.Key))
}

// catalogueOf returns a price catalogue with one model.
func catalogueOf(model string) string {
	return fmt.Sprintf(`[{"id":"openai","models":[{"id":%q,"match":{"equals":%[1]q},"prices":{"input_mtok":1,"output_mtok":2}}]}]`, model)
}

func servePriceFeed(t *testing.T) (address string) {
	feed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, catalogueOf("from-the-feed"))
	}))
	t.Cleanup(feed.Close)
	return feed.URL
}

// changePrices loads a catalogue, and has the feed fetched by a call for a model with no price.
func (s *site) changePrices(node *apptest.Process) {
	node.API("PUT", "/catalogue", catalogueOf("from-a-file"))
	s.send(node, `{"model":"unpriced","messages":[{"role":"user","content":"Hello"}]}`)
}

// giveCredits gives one that is deducted from usage, and one that goes to Stripe as an invoice item.
func giveCredits(node *apptest.Process, stripe *fakestripe.Stripe) {
	node.API("POST", "/tenants/acme/credits", `{"amount_usd":"0.01","reason":"Goodwill"}`)
	stripe.SetSubscription("cus_flat", fakestripe.Subscription{Anchor: time.Now().Add(-time.Hour), Unmetered: true})
	node.API("PUT", "/plans/flat", `{"bill_usage":false,"policy":{"max_usd_per_month":10}}`)
	node.API("PUT", "/tenants/flat", `{"plan":"flat","stripe_customer":"cus_flat"}`)
	node.API("POST", "/tenants/flat/credits", `{"amount_usd":"5","reason":"An outage"}`)
}
