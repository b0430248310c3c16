package resilience

import (
	"database/sql"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

var fixtureName = flag.String("write-fixture", "", "write the fixture testdata/NAME with this version")

// emptyOnSQLite lists the tables that a fixture can't fill. On SQLite, the ledger's log is a file of its own.
var emptyOnSQLite = []string{"ledger_log"}

// fixtureAnswers must not depend on the date on which they are read.
var fixtureAnswers = []answer{
	{Path: "/tenants/acme/usage", Field: "[charge_usd,cost_usd,owed_usd,exported_usd]"},
	{Path: "/tenants/acme/runs/chat", Field: "[charge_usd,saved_usd,cache_hits,tool_calls]"},
	{Path: "/tenants/acme/runs/chat/entries", Field: "items.#.[task,model,charge_usd,flags]"},
	{Path: "/tenants/acme/policy", Field: "own"},
	{Path: "/tenants/acme", Field: "[name,time_zone,stripe_customer,terms.max_usd_per_month]"},
	{Path: "/tenants/acme/workflows/watch", Field: "[kind,sources]"},
	{Path: "/tenants/acme/workflows/watch/trigger", Field: "[enabled,secret_set_at]"},
	{Path: "/tenants/acme/users/user-1", Field: "[spent_total_usd,day.cap_usd]"},
	{Path: "/keys", Field: `items.#(name=="capped").[user,max_usd_total,allowed_models,spent_total_usd]`},
	{Path: "/tenants/acme/runs/study", Field: "[charge_usd,tree_charge_usd]"},
	{Path: "/tenants/acme/runs/study-pricing", Field: "[parent,user,charge_usd]"},
	{Path: "/tenants/acme/runs/translated/entries", Field: "items.#.[model,charge_usd,flags]"},
	{Path: "/tenants/acme/runs/media/entries", Field: "items.#.[task,model,charge_usd]"},
	{Path: "/tenants/acme/approvals?run=r", Field: "items.#.[tool,status,used]"},
	{Path: "/tenants/acme/provider-headers", Field: "items"},
	{Path: "/tenants/buyer/balance", Field: "[balance_usd,credit_packs.#.credit_usd]"},
	{Path: "/tenants/buyer/auto-top-up", Field: "[threshold_usd,monthly_max]"},
	{Path: "/tenants/veteran/usage?group_by=user", Field: "groups.#.[key,charge_usd]"},
	{Path: "/email", Field: "[host,port,from]"},
	{Path: "/sso", Field: "[issuer,client_id,domains]"},
	{Path: "/webhooks/ops", Field: "url"}, // It is stored encrypted.
	{Path: "/providers/fake-openai", Field: "[vendor,base_url]"},
}

func TestWriteFixture(t *testing.T) {
	if *fixtureName == "" {
		t.Skip("run scripts/write-fixture")
	}
	data := folder(t)
	clock := new(shiftedClock)
	stripe, stripeConfig := serveStripe(t, clock)
	statement := writeHistory(t, data, clock, stripe, stripeConfig)

	env := []string{"STRIPE_API_KEY=" + stripeConfig.Key, "FARECAP_STRIPE_URL=" + stripeConfig.URL, "FARECAP_CATALOGUE_URL=" + servePriceFeed(t)}
	s, node := start(t, data, env...)
	s.useEverything(node, stripe)
	want := expected{Key: s.key}
	for _, question := range append(fixtureAnswers, statement) {
		response := node.API("GET", question.Path, "")
		question.Value = response.Text(question.Field)
		if slices.Contains([]string{"", "[]"}, question.Value) {
			t.Errorf("%s has no %s: %s", question.Path, question.Field, response.Body)
		}
		want.Answers = append(want.Answers, question)
	}
	// A clean stop empties every log. The ledger's would still fill the fixture with its free pages.
	testkit.Equal(t, "exit code", node.Shutdown(), 0)
	testkit.Must(t, os.Remove(filepath.Join(data.Dir, store.LogFile)))
	want.Answers = append(want.Answers, s.crashDuringCalls(apptest.Serve(t, data, env...)))

	// Opening a folder folds its log, so only copies are opened.
	folded := copyOf(t, data)
	backup := filepath.Join(t.TempDir(), backupFile)
	farecap(t, folded, "backup", backup)
	want.Rows = countAllRows(t, testkit.Open(t, folded))
	if unfolded := want.Rows["entries"] - entriesWithoutLog(t, copyOf(t, data)); unfolded != callsBeforeCrash {
		t.Errorf("the log has %d of the last %d calls: a fold came before the crash, so run this again", unfolded, callsBeforeCrash)
	}
	wantServedYearsLater(t, copyOf(t, data), want)
	if !t.Failed() {
		saveFixture(t, filepath.Join(fixturesDir, *fixtureName), data, backup, want)
	}
}

const callsBeforeCrash = 2

// crashDuringCalls kills a node that has answered some calls and has one open. It returns what they must come to,
// without asking the node: any read would fold them.
func (s *site) crashDuringCalls(node *apptest.Process) answer {
	call := func() apptest.Response {
		return s.send(node, translatedChat, "Farecap-Tenant", "latecomer", "Farecap-Run", "last", "Farecap-Parent-Run", "first", "Farecap-User", "user-2")
	}
	s.provider.Always(reasonedToolCall)
	for range callsBeforeCrash {
		wantAnswered(s.t, call())
	}
	before := len(s.provider.Calls())
	release := s.stall()
	cutOff := later(call)
	s.awaitCalls(before + 1)
	node.Kill()
	release()
	cutOff()
	return answer{Path: "/tenants/latecomer/runs/last", Field: "[parent,user,charge_usd,tool_calls]", Value: `["first","user-2","0.025",2]`}
}

func copyOf(t *testing.T, data store.Config) store.Config {
	copied := folder(t)
	testkit.Must(t, os.CopyFS(copied.Dir, os.DirFS(data.Dir)))
	return copied
}

// countAllRows fails the test if a table that could have rows has none.
func countAllRows(t *testing.T, db *store.Store) map[string]int64 {
	const own = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name <> 'goose_db_version'"
	var tables []string
	testkit.Must(t, db.Read.Raw(own).Scan(&tables).Error)
	rows := map[string]int64{}
	for _, table := range tables {
		rows[table] = count(t, db, table)
		if rows[table] == 0 && !slices.Contains(emptyOnSQLite, table) {
			t.Errorf("the table %s is empty: make useEverything or writeHistory fill it", table)
		}
	}
	return rows
}

func entriesWithoutLog(t *testing.T, data store.Config) (entries int64) {
	db, err := sql.Open("sqlite3", filepath.Join(data.Dir, store.DatabaseFile))
	testkit.Must(t, err)
	defer db.Close()
	testkit.Must(t, db.QueryRow("SELECT COUNT(*) FROM entries").Scan(&entries))
	return entries
}

// wantServedYearsLater checks that no answer changes once pruning, expiry and the closing of periods are due.
func wantServedYearsLater(t *testing.T, data store.Config, want expected) {
	const years, year = 6, 365 * 24 * time.Hour
	charges := chargesIn(t, testkit.Open(t, data))
	clock := new(shiftedClock)
	data.Clock = clock.now
	server := apptest.Start(t, func(config *web.Config) { config.Store = data })
	for range years {
		clock.shift(year)
		due := models.At(clock.now())
		testkit.Eventually(t, "every job has run", func() bool {
			var waiting int64
			testkit.Must(t, server.Store.Read.Table("jobs").Where("due < ?", due).Count(&waiting).Error)
			return waiting == 0
		})
	}
	wantServed(t, &apptest.Process{Client: server.Client}, want, charges)
	server.Stop()
}
