package workflows_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/workflows/agent/sample"
)

// signIn opens a tab as narrow as a phone, where a page is most likely to overflow.
func (u user) signIn() *browser.Tab {
	tab := browser.Start(u.t).Tab()
	tab.Resize(390)
	tab.Visit(u.API(http.MethodPost, acme+"/sign-in-links", `{"email":"member@example.com"}`).Text("url"))
	return tab
}

func look(tab *browser.Tab, words string) {
	tab.Sees(words)
	tab.Check()
}

func TestAMemberMakesWatchesAndReviewsADigest(t *testing.T) {
	u := userOf(t, apptest.Start(t).Client)
	site := newSite(t)
	release := make(chan struct{})
	u.provider("openai", func(task string, _ fakeprovider.Call, reply *fakeprovider.Reply) {
		if task == "digest_draft" {
			reply.Until = release
		}
	})
	site.pages.Store("/", pricing(49, 1))
	tab := u.signIn()
	tab.Visit(u.URL + "/workflows")
	tab.Follow("New digest")
	tab.Fill("Name", "w")
	tab.Fill("Source 2 name", "Globex <b>")
	tab.Fill("Source 2 address", "globex")
	tab.Follow("Save digest")
	look(tab, "This must be a web address")
	tab.Fill("Source 1 address", site.URL)
	tab.Follow("Save digest")
	tab.Follow("Start a run")
	look(tab, "1 of 3")
	close(release)
	look(tab, "Globex <b> › Pricing")

	site.pages.Store("/", pricing(59, 2))
	u.save(`{"max_usd_per_run":0,"schedule":"0 8 * * mon"}`)
	u.run()
	tab.Visit(u.URL + workflowPath)
	look(tab, "Worst case")
	tab.Visit(u.URL + "/workflows")
	look(tab, "Waiting for review")
	tab.Follow("Review")
	look(tab, "The last good digest")
	says(t, tab.Text("#result"), "It can’t be sent back", "!Send back")
	tab.Follow("Approve")
	tab.Sees("Approved by member@example.com")
	tab.Visit(u.URL + "/alerts")
	look(tab, "Digest ready")
	says(t, tab.Text("main"), "!Digest needs review")
	tab.Follow("Dismiss all")
	tab.Sees("Nothing needs attention")
}

func TestAMemberAddsAWebhookAndAnAgent(t *testing.T) {
	u := newUser(t)
	site := newSite(t)
	tools := httptest.NewServer(sample.NewDisputes())
	t.Cleanup(tools.Close)
	u.samplePolicy("pause")
	tab := u.signIn()
	tab.Visit(u.URL + "/alerts/webhooks")
	tab.Fill("Name", "ops")
	tab.Fill("Address", site.URL)
	tab.Follow("Save webhook")
	tab.Follow("Send a test")
	tab.Sees("The test did not arrive: it answered 404")
	site.pages.Store("/", "")
	tab.Follow("Send a test")
	look(tab, "The test arrived")
	tab.Visit(u.URL + "/alerts/webhooks")
	look(tab, "all alerts")

	tab.Visit(u.URL + "/workflows/new/agent")
	tab.Fill("Name", "w")
	tab.Fill("Instructions", sample.Instructions)
	tab.Fill("Server 1 address", tools.URL)
	tab.Fill("Server 1 token", token)
	tab.Follow("Save agent")
	tab.Follow("Edit")
	look(tab, "MCP servers")
	tab.Follow("Save agent")
	testkit.Equal(t, "token kept", u.API(http.MethodGet, workflowPath, "").Text("mcp_servers.0.has_token"), "true")
	tab.Follow("Start a run")
	look(tab, "It continues when the run is resumed")
}

func TestAMemberSeesWhichCallsAStoppedAgentMade(t *testing.T) {
	u := newUser(t)
	u.fourRefunds()
	tab := u.signIn()
	tab.Visit(u.URL + workflowPath)
	tab.Fill("Input", "Ticket 42")
	tab.Follow("Start a run")
	tab.Sees("Waiting for its answer")
	tab.Click("Stop")
	tab.Follow("Stop run")
	look(tab, "Not made")
	testkit.Equal(t, "statuses", tab.Text(".tool-calls .badge"), "Sent Not made Not made Not made")
	says(t, tab.Text("main"), "Ticket 42", "ch_802", "may or may not have taken effect")
}

func TestAnUnreadableSourcesAlertLeadsToItsRunAndClearsItself(t *testing.T) {
	u := newUser(t)
	site := newSite(t)
	u.save(`{"kind":"digest","sources":[{"name":"Pricing","url":%q},{"name":"Notes","text":"No news."}]}`, site.URL)
	u.run()
	u.run()
	tab := u.signIn()
	tab.Resize(1280) // A phone leaves out the column of results.
	tab.Visit(u.URL + workflowPath)
	says(t, tab.Text("main"), "1 source unreadable", "!No changes")
	tab.Visit(u.URL + "/alerts")
	says(t, tab.Text("main"), "could not read Pricing")
	tab.Follow("Open the run")
	tab.Sees("Pricing could not be read")

	site.pages.Store("/", pricing(49, 1))
	u.run()
	tab.Visit(u.URL + "/alerts")
	says(t, tab.Text("main"), "Digest ready", "!could not read")
}
