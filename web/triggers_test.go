package web_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
	"github.com/farecap/farecap/workflows"
)

const triggered = "/tenants/acme/workflows/helper"

// sender is someone else's system, which has a trigger's path and secret, and no key.
type sender struct {
	t            *testing.T
	server       *apptest.Server
	path, secret string
}

func startWithTrigger(t *testing.T) sender {
	server := apptest.Start(t)
	server.API(http.MethodPut, "/tenants/acme", "")
	server.API(http.MethodPut, triggered, `{"kind": "agent", "task": "Summarise the event."}`)
	trigger := server.API(http.MethodPost, triggered+"/trigger", "")
	return sender{t, server, strings.TrimPrefix(trigger.Text("url"), server.URL), trigger.Text("secret")}
}

func (s sender) post(body string, headers ...string) apptest.Response {
	return s.server.As("").Do(http.MethodPost, s.path, body, headers...)
}

func (s sender) send(id, body string) apptest.Response {
	return s.post(body, apptest.Sign(s.t, s.secret, id, time.Now(), body)...)
}

func (s sender) get(path, field string) string {
	return s.server.API(http.MethodGet, path, "").Text(field)
}

func (s sender) runs() string { return s.get(triggered+"/runs", "items.#") }

func (s sender) deliveries(field string) string {
	return s.get(triggered+"/trigger/deliveries", "items.#."+field)
}

// awaitRun returns the bill of the run that a delivery started, once it has ended.
func (s sender) awaitRun(answer apptest.Response) (bill apptest.Response) {
	s.t.Helper()
	if answer.Status != http.StatusAccepted {
		s.t.Fatalf("got %d %s", answer.Status, answer.Body)
	}
	testkit.Eventually(s.t, "the run ends", func() bool {
		bill = s.server.API(http.MethodGet, "/tenants/acme/runs/"+answer.Text("id"), "")
		return bill.Text("status") != "running"
	})
	return bill
}

func TestADeliveryStartsOneRunOnAnyNodeAndAfterARestart(t *testing.T) {
	first := startWithTrigger(t)
	first.server.API(http.MethodPut, "/tenants/acme/policy", `{"max_runs_per_day": 1}`)
	sameData := func(config *web.Config) { config.Store = first.server.Config.Store }
	nodes := []sender{first, first}
	if testkit.OnPostgres() {
		nodes[1].server = apptest.Start(t, sameData)
	}
	const body = `{"order": "Nº 7"}`
	answers := make([]apptest.Response, 16)
	var copies sync.WaitGroup
	for at := range answers {
		copies.Go(func() { answers[at] = nodes[at%2].send("msg_1", body) })
	}
	copies.Wait()
	for _, answer := range answers {
		testkit.Equal(t, "a copy's answer", answer.Body, answers[0].Body)
	}
	bill := first.awaitRun(answers[0])
	testkit.Equal(t, "the run", bill.Get("[status,input,calls]").Raw, fmt.Sprintf(`["finished",%q,1]`, body))

	first.server.Stop()
	restarted := first
	restarted.server = apptest.Start(t, sameData)
	testkit.Equal(t, "a repeat with another body", restarted.send("msg_1", "{}").Body, answers[0].Body)
	testkit.Equal(t, "runs", restarted.runs(), "1")
	testkit.Equal(t, "the log", restarted.deliveries("[id,attempts,result,run_status]"), `[["msg_1",17,"started","finished"]]`)
}

func TestARequestThatIsNotProperlySignedStartsNothing(t *testing.T) {
	s := startWithTrigger(t)
	now := time.Now()
	tooLarge := strings.Repeat("x", workflows.MaxDeliveryBytes+1)
	for _, c := range []struct {
		name, body string
		headers    []string
		status     int
		detail     string
	}{
		{"unsigned", "{}", nil, 401, "is not signed"},
		{"another secret", "{}", apptest.Sign(t, "whsec_"+strings.Repeat("A", 32), "1", now, "{}"), 401, "doesn't match"},
		{"another body", "{ }", apptest.Sign(t, s.secret, "1", now, "{}"), 401, "doesn't match"},
		{"another id", "{}", append(apptest.Sign(t, s.secret, "1", now, "{}"), "webhook-id", "2"), 401, "doesn't match"},
		{"too old", "{}", apptest.Sign(t, s.secret, "1", now.Add(-6*time.Minute), "{}"), 401, "within 5 minutes"},
		{"too new", "{}", apptest.Sign(t, s.secret, "1", now.Add(10*time.Minute), "{}"), 401, "within 5 minutes"},
		{"GitHub's with another secret", "{}", signAsGitHub("other", "1", "push", "{}"), 401, "doesn't match"},
		{"a long id", "{}", apptest.Sign(t, s.secret, strings.Repeat("i", 201), now, "{}"), 422, "at most 200 characters"},
		{"too large", tooLarge, apptest.Sign(t, s.secret, "1", now, tooLarge), 413, "256 KiB"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if answer := s.post(c.body, c.headers...); answer.Status != c.status || !strings.Contains(answer.Text("detail"), c.detail) {
				t.Errorf("got %d %s", answer.Status, answer.Body)
			}
		})
	}
	testkit.Equal(t, "runs", s.runs(), "0")
	testkit.Equal(t, "the log", s.deliveries("id"), "[]")
	testkit.Equal(t, "a rejection is shown", s.get(triggered+"/trigger", "rejection") != "", true)

	testkit.Equal(t, "a body over an input's limit", s.send("1", strings.Repeat("x", 64<<10+1)).Status, http.StatusRequestEntityTooLarge)
	testkit.Equal(t, "its result", s.deliveries("result"), `["refused"]`)
}

func signAsGitHub(secret, id, event, body string) []string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return []string{"X-GitHub-Delivery", id, "X-GitHub-Event", event, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil))}
}

func TestGitHubCanTriggerAWorkflow(t *testing.T) {
	s := startWithTrigger(t)
	const payload = `{"title": "a & b + 100%"}`
	testkit.Equal(t, "the ping", s.post("{}", signAsGitHub(s.secret, "0", "ping", "{}")...).Status, http.StatusAccepted)
	testkit.Equal(t, "runs after the ping", s.runs(), "0")

	for contentType, body := range map[string]string{
		"application/json":                  payload,
		"application/x-www-form-urlencoded": url.Values{"payload": {payload}}.Encode(),
	} {
		t.Run(contentType, func(t *testing.T) {
			headers := append(signAsGitHub(s.secret, contentType, "issues", body), "Content-Type", contentType)
			answer := s.post(body, headers...)
			testkit.Equal(t, "the input", s.awaitRun(answer).Text("input"), payload)
			testkit.Equal(t, "a redelivery", s.post(body, headers...).Body, answer.Body)
		})
	}
	testkit.Equal(t, "the log", s.deliveries("result"), `["started","started","ignored"]`)
}

func TestARefusedDeliveryStartsItsRunWhenItIsRetried(t *testing.T) {
	s := startWithTrigger(t)
	earlier := s.send("earlier", "{}")
	s.awaitRun(earlier)
	for _, c := range []struct{ name, path, block, lift, code string }{
		{"a halt", "/halt", `{"halted": true}`, `{"halted": false}`, "tenant_suspended"},
		{"a suspension", "/tenants/acme", `{"suspended": true}`, `{"suspended": false}`, "tenant_suspended"},
		{"a limit on runs", "/tenants/acme/policy", `{"max_runs_per_day": 1}`, `{}`, "budget_exceeded"},
	} {
		t.Run(c.name, func(t *testing.T) {
			runs := s.runs()
			s.server.API(http.MethodPut, c.path, c.block)
			refused := s.send(c.name, "{}")
			testkit.Equal(t, "the refusal", refused.Text("code"), c.code)
			testkit.Equal(t, "the log", s.get(triggered+"/trigger/deliveries", "items.0.refusal"), refused.Text("detail"))
			testkit.Equal(t, "a repeat of an earlier delivery", s.send("earlier", "{}").Body, earlier.Body)
			testkit.Equal(t, "runs", s.runs(), runs)

			s.server.API(http.MethodPut, c.path, c.lift)
			testkit.Equal(t, "the retry's run", s.awaitRun(s.send(c.name, "{}")).Text("status"), "finished")
			testkit.Equal(t, "the log after it", s.get(triggered+"/trigger/deliveries", "items.0.[attempts,result,refusal]"), `[2,"started"]`)
		})
	}
	t.Run("a cap", func(t *testing.T) {
		s.server.API(http.MethodPut, triggered, `{"max_usd_per_run": 0}`)
		testkit.Equal(t, "the run's cap and charge", s.awaitRun(s.send("capped", "{}")).Get("[cap_usd,charge_usd]").Raw, `["0","0"]`)
	})
}

func TestATriggersSecretCanBeReplacedAndRemoved(t *testing.T) {
	s := startWithTrigger(t)
	first := s.send("1", "{}")
	s.awaitRun(first)

	own := "whsec_" + strings.Repeat("A", 32)
	s.server.API(http.MethodPost, triggered+"/trigger", fmt.Sprintf(`{"secret": %q}`, own))
	testkit.Equal(t, "the old secret", s.send("1", "{}").Status, http.StatusUnauthorized)
	s.secret = own
	testkit.Equal(t, "the new secret", s.send("1", "{}").Body, first.Body)

	s.server.API(http.MethodDelete, triggered+"/trigger", "")
	s.server.API(http.MethodDelete, triggered+"/trigger", "")
	testkit.Equal(t, "while it is off", s.send("2", "{}").Status, http.StatusNotFound)
	s.secret = s.server.API(http.MethodPost, triggered+"/trigger", "").Text("secret")
	testkit.Equal(t, "a repeat once it is on again", s.send("1", "{}").Body, first.Body)

	audit := s.server.API(http.MethodGet, "/audit?search=trigger", "")
	testkit.Equal(t, "the audit log", audit.Text("items.#.action"), `["workflow.trigger_secret","workflow.trigger_remove","workflow.trigger_secret","workflow.trigger_secret"]`)
	testkit.Equal(t, "a secret is shown again", strings.Contains(audit.Body+s.get(triggered+"/trigger", "@this"), "whsec_"), false)

	s.server.API(http.MethodPost, "/tenants/acme/close", "")
	testkit.Equal(t, "once the tenant is closed", s.send("3", "{}").Status, http.StatusNotFound)
	var left int64
	testkit.Must(t, s.server.Store.Read.Raw("SELECT (SELECT COUNT(*) FROM workflow_triggers) + (SELECT COUNT(*) FROM trigger_deliveries)").Scan(&left).Error)
	testkit.Equal(t, "rows that are left of it", left, 0)
}

func TestOldDeliveriesArePruned(t *testing.T) {
	s := startWithTrigger(t)
	s.server.API(http.MethodPut, "/tenants/acme/workflows/news", `{"kind": "digest", "sources": [{"text": "Pro costs $5."}]}`)
	digest := s
	trigger := s.server.API(http.MethodPost, "/tenants/acme/workflows/news/trigger", "")
	digest.path = strings.TrimPrefix(trigger.Text("url"), s.server.URL)
	digest.secret = trigger.Text("secret")

	old := s.send("old", "{}")
	s.awaitRun(old)
	s.awaitRun(s.send("new", "{}"))
	testkit.Equal(t, "the same id at another workflow", digest.awaitRun(digest.send("old", "{}")).Text("workflow"), "news")
	const age = "UPDATE trigger_deliveries SET received = received - ? WHERE delivery_id = 'old'"
	testkit.Must(t, s.server.Store.Write.Exec(age, workflows.KeepDeliveriesFor.Microseconds()).Error)

	testkit.Must(t, s.server.Workflows.PruneDeliveries(t.Context()))
	testkit.Equal(t, "the log", s.deliveries("id"), `["new"]`)
	testkit.Equal(t, "a repeat of the pruned delivery", s.send("old", "{}").Body, old.Body)
}
