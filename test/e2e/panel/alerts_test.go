package panel_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/test/testkit"
)

// slackChannel keeps the messages that a webhook gets.
type slackChannel struct {
	s        *site
	mu       sync.Mutex
	messages []string
}

func (s *site) slack(webhookPath string) *slackChannel {
	channel := &slackChannel{s: s}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		channel.mu.Lock()
		defer channel.mu.Unlock()
		channel.messages = append(channel.messages, gjson.GetBytes(body, "text").String())
	}))
	s.t.Cleanup(server.Close)
	s.put(webhookPath, `{"format": "slack", "url": "`+server.URL+`"}`)
	return channel
}

// until returns all the messages, once one has those words. Messages arrive in order.
func (c *slackChannel) until(words string) (messages []string) {
	testkit.Eventually(c.s.t, "Slack hears "+words, func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		messages = slices.Clone(c.messages)
		return slices.ContainsFunc(messages, func(message string) bool { return strings.Contains(message, words) })
	})
	return messages
}

func (s *site) newAlerts(who visitor) string {
	return strings.Join(strings.Fields(s.parse(who.send(http.MethodGet, "/alerts", nil)).Find("#live").Text()), " ")
}

func TestARunThatAPersonStopped(t *testing.T) {
	s := newSite(t).withAcme()
	ops := s.slack("/webhooks/ops")
	member := s.visitor("acme", false)
	s.put("/tenants/acme/policy", `{"max_irreversible_per_run": 0}`)
	s.call("acme", "by-its-app", "demo-small")
	s.NewKey(`{"kind": "service"}`).API(http.MethodPost, "/tenants/acme/runs/by-its-app/stop", "")
	s.post("/tenants/acme/runs/a%2Fb/tool-calls", `{"name": "refund"}`)
	const run = "/tenants/acme/runs/a%2Fb"
	contains(t, "the paused run", member.send(http.MethodGet, run, nil).Body, "A rule paused this run")
	for range 2 {
		member.send(http.MethodPost, run+"/stop", nil)
	}

	page := member.send(http.MethodGet, run, nil).Body
	testkit.Equal(t, "a rule is blamed", strings.Contains(page, "A rule "), false)
	contains(t, "the stopped run", page, "by member@example.com")
	testkit.Equal(t, "alerts of stopped runs", s.get("/alerts").Text(`items.#(type=="run.stopped")#.url`), `["`+s.URL+run+`"]`)
	messages := ops.until("A member stopped this run")
	contains(t, "the limit's label", messages[0], "“Irreversible calls per run” is 0")
}

func TestLikeRefusalsWithoutARunIDRaiseOneAlert(t *testing.T) {
	s := newSite(t).withAcme()
	ops := s.slack("/webhooks/ops")
	key := s.NewKey(`{"kind": "tenant", "tenant": "acme"}`)
	s.put("/tenants/acme/policy", `{"max_usd_per_run": "0.000001"}`)
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			for range 25 {
				testkit.Equal(t, "a call", chat(key, "demo-large").Status, http.StatusPaymentRequired)
			}
		})
	}
	callers.Wait()
	testkit.Equal(t, "alerts", s.get("/alerts").Text("items.#.[type,count]"), `[["limit.reached",500]]`)
	contains(t, "the page", s.newAlerts(s.visitor("acme", false)), "500 times")

	s.put("/tenants/acme", `{"suspended": true}`)
	testkit.Equal(t, "messages, with the suspension's", len(ops.until("Tenant suspended")), 2)
}

func TestAReviewClearsItsAlert(t *testing.T) {
	s := newSite(t).withAcme()
	member := s.visitor("acme", false)
	s.put("/tenants/acme/workflows/news", `{"kind": "digest", "max_usd_per_run": 0, "sources": [{"name": "Prices", "text": "A seat costs $15."}]}`)
	run := "/tenants/acme/runs/" + s.post("/tenants/acme/workflows/news/runs", "{}").Text("id")
	testkit.Eventually(t, "it waits for review", func() bool { return strings.Contains(s.newAlerts(member), "waiting for review") })
	testkit.Equal(t, "approving", member.send(http.MethodPost, run+"/approve", nil).Status, http.StatusSeeOther)
	for _, who := range []visitor{member, s.visitor("", false)} {
		testkit.Equal(t, "it is still new", strings.Contains(s.newAlerts(who), "waiting for review"), false)
	}
	contains(t, "all alerts", member.send(http.MethodGet, "/alerts/all", nil).Body, "Resolved")
}

func TestAHaltAndItsLiftingAreAnnouncedOnce(t *testing.T) {
	s := newSite(t).withAcme()
	s.put("/tenants/other", `{}`)
	ops := s.slack("/webhooks/ops")
	own := s.slack("/tenants/acme/webhooks/own")
	admin := s.visitor("", false)
	member := s.visitor("acme", false)
	for range 2 {
		s.put("/halt", `{"halted": true}`)
	}
	for _, who := range []visitor{admin, member} {
		testkit.Equal(t, "new alerts of the halt", strings.Count(s.newAlerts(who), "All calls halted"), 1)
	}
	for range 2 {
		s.put("/halt", `{"halted": false}`)
	}
	for _, who := range []visitor{admin, member} {
		testkit.Equal(t, "the halt is still new", strings.Contains(s.newAlerts(who), "All calls halted"), false)
	}
	testkit.Equal(t, "the admins' alerts", s.get("/alerts").Text("items.#.[type,resolved]"), `[["halt.lifted",false],["halt.set",true]]`)

	s.put("/tenants/acme", `{"suspended": true}`)
	s.put("/tenants/acme", `{"suspended": false}`)
	for channel, page := range map[*slackChannel]string{ops: "/settings|", own: "/tenants/acme|"} {
		messages := channel.until("Suspension lifted")
		testkit.Equal(t, "messages", len(messages), 4)
		contains(t, "the halt's link", messages[0], "<"+s.URL+page)
	}
}
