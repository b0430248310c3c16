package resilience

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/workflows/agent/sample"
)

var fixtureAnswers = []answer{
	{Path: "/tenants/acme/usage", Field: "[charge_usd,cost_usd,owed_usd,exported_usd]"},
	{Path: "/tenants/acme/runs/chat", Field: "[charge_usd,saved_usd,cache_hits,tool_calls]"},
	{Path: "/tenants/acme/runs/chat/entries", Field: "items.#.[task,model,charge_usd,flags]"},
	{Path: "/tenants/acme/policy", Field: "own"},
	{Path: "/tenants/acme/workflows/watch", Field: "[kind,sources]"},
	{Path: "/webhooks/ops", Field: "url"}, // It is stored encrypted.
	{Path: "/providers/fake-openai", Field: "base_url"},
}

func TestWriteFixture(t *testing.T) {
	if *fixtureName == "" {
		t.Skip("run scripts/write-fixture")
	}
	_, env := startStripe(t)
	s, node := start(t, folder(t), env...)
	s.useEverything(node)
	want := expected{Rows: map[string]int64{}, Answers: fixtureAnswers, Key: s.key}
	for index := range want.Answers {
		want.Answers[index].Value = node.API("GET", want.Answers[index].Path, "").Text(want.Answers[index].Field)
	}
	before := len(s.provider.Calls())
	release := s.stall() // So that it has a hold.
	go s.call(node, "cut-off")
	s.awaitCalls(before + 1)
	node.Kill()
	release()

	db, err := store.Open(t.Context(), s.data)
	testkit.Must(t, err)
	testkit.Must(t, db.Write.Create(&billing.InvoiceLine{ // The binary would need a month to make one.
		Customer: "cus_1", Invoice: "in_1", Number: "0001", Period: models.Span{Start: 1, End: 2}, Verdict: billing.Agrees,
	}).Error)
	var tables []string
	const own = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name <> 'goose_db_version'"
	testkit.Must(t, db.Read.Raw(own).Scan(&tables).Error)
	for _, table := range tables {
		want.Rows[table] = count(t, db, table)
		if want.Rows[table] == 0 {
			t.Errorf("the table %s is empty: make useEverything fill it", table)
		}
	}
	testkit.Must(t, db.Close())
	saveFixture(t, s.data.Dir, want)
}

func saveFixture(t *testing.T, from string, want expected) {
	dir := filepath.Join("testdata", *fixtureName)
	testkit.Must(t, os.MkdirAll(dir, 0o755))
	text, err := json.MarshalIndent(want, "", "  ")
	testkit.Must(t, err)
	for name, contents := range map[string][]byte{
		packedDatabase: []byte(packed(t, string(read(t, from, store.DatabaseFile)))), store.SecretFile: read(t, from, store.SecretFile), expectedFile: text,
	} {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), contents, 0o644))
	}
}

func (s *site) useEverything(node *apptest.Process) {
	t := s.t
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(receiver.Close)
	node.API("PUT", "/webhooks/ops", fmt.Sprintf(`{"url":%q}`, receiver.URL))
	node.API("PUT", "/catalogue", `[{"id":"local","models":[{"id":"llama","match":{"equals":"llama"},"prices":{"input_mtok":1,"output_mtok":2}}]}]`)
	node.API("PUT", "/plans/default", `{"monthly_fee_usd":"49","markup_percent":"25"}`)
	node.API("PUT", "/tenants/acme", `{"name":"Café Acme","time_zone":"Europe/Paris","stripe_customer":"cus_1"}`)
	node.API("PUT", "/tenants/acme/policy", `{"max_tool_calls_per_run":30}`)
	signIn(node, "acme")
	node.API("POST", "/tenants/acme/sign-in-links", `{"email":"unused@example.com"}`)
	node.As("").Do("POST", "/sign-in", "email=member@example.com&password=wrong-password", "Content-Type", "application/x-www-form-urlencoded")

	s.provider.Script(callToolsIfOffered)
	for range 2 {
		wantAnswered(t, s.send(node, chat("What is a cap?", false), "Farecap-Run", "chat", "Farecap-Task", "faq"))
	}
	wantAnswered(t, s.send(node, withTools(chat("Search.", true)), "Farecap-Run", "chat"))
	wantAnswered(t, node.NewKey(`{"kind":"tenant","tenant":"acme"}`).Do("POST", "/v1/responses", `{"model":"gpt","input":"Hello"}`))
	node.API("POST", "/tenants/acme/runs/search/charges", `{"id":"search-1","cost_usd":"0.25"}`)
	node.API("POST", "/tenants/acme/credits", `{"amount_usd":"0.01","reason":"Goodwill"}`)

	node.API("PUT", "/tenants/acme/workflows/watch", `{`+digest+`}`)
	node.API("POST", "/tenants/acme/workflows/watch/runs", `{}`)
	s.pauseAnAgent(node)
	db, err := store.Open(t.Context(), s.data)
	testkit.Must(t, err)
	testkit.Eventually(t, "the digest is announced", func() bool { return count(t, db, "deliveries") > 0 })
	testkit.Must(t, db.Close())
	node.API("POST", "/billing/sync", "")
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
