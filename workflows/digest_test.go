package workflows_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

func pricing(pro, token int) string {
	return fmt.Sprintf(`<html><script>var t=%[2]d</script><h1 data-csrf="%[2]d">Pricing</h1><table><tr><th>Plan<th>Price<tr><td>Basic<td>$10<tr><td>Pro<td>$%[1]d</table>
		<h2>Support</h2><p>We answer within a day.<p>Generated at 2026-03-01 10:00:%02[2]d UTC`, pro, token)
}

func TestADigestReportsAndPaysForOnlyWhatChanged(t *testing.T) {
	for _, protocol := range []string{"offline", "openai", "anthropic"} {
		t.Run(protocol, func(t *testing.T) {
			u := newUser(t)
			site := newSite(t)
			if protocol != "offline" {
				u.provider(protocol, nil)
			}
			site.pages.Store("/pricing", pricing(49, 1))
			site.pages.Store("/feed", `<rss><item><title>Audit logs</title><description>They are here.</description></item></rss>`)
			u.save(`{"kind":"digest","sources":[{"name":"Pricing","url":"%[1]s/pricing"},{"url":"%[1]s/feed"},{"name":"Gone","url":"%[1]s/gone"}]}`, site.URL)
			is(t, u.API(http.MethodGet, workflowPath+"/estimate", ""), "worst_case_usd", "0.05")

			first := u.run()
			is(t, first, "status", "finished", "iterations", "1", "needs_review", "false", "cap_usd", "0.05", "calls", "6", "flags", "[]")
			says(t, first.Text("output"), "$49", "Audit logs", "**Gone** could not be read: it answered 404", "!Generated", "!Also changed")

			site.pages.Store("/pricing", pricing(49, 2))
			same := u.run()
			is(t, same, "status", "finished", "charge_usd", "0", "calls", "0")
			says(t, same.Text("output"), "Nothing is new in what was read")

			site.pages.Store("/pricing", pricing(59, 3))
			changed := u.run()
			is(t, changed, "needs_review", "false", "calls", "4")
			says(t, changed.Text("output"), "Needs attention", "$49", "$59", "!$10", "!Audit logs", "!Also changed")
			is(t, u.API(http.MethodGet, acme+"/alerts", ""), "items.#.type", `["digest.ready","digest.ready","digest.source_unreadable"]`)
		})
	}
}

func TestADraftThatNeverPassesIsFlaggedAndCanBeSentBack(t *testing.T) {
	u := newUser(t)
	fake := u.provider("openai", func(task string, call fakeprovider.Call, reply *fakeprovider.Reply) {
		switch body := string(call.Body()); {
		case task != "digest_draft" || strings.Contains(body, "Use the real price"):
		case strings.Contains(body, "as draft 2"):
			reply.Text = "Pro costs $79."
		default:
			reply.Text = "Pro costs $79 or $80."
		}
	})
	u.paste("Pro costs $12.")
	path := u.start()
	flagged := u.await(path)
	is(t, flagged, "status", "finished", "iterations", "3", "needs_review", "true")
	testkit.Equal(t, "drafts", callsOf(fake, "digest_draft"), 3)
	says(t, flagged.Text("output"), "Pro costs $79.", "Pro costs $12.")
	says(t, flagged.Text("note"), "in no source: $79")

	is(t, u.Do(http.MethodPost, "/api/v1"+path+"/send-back", `{"comment":" "}`), "code", "invalid_value")
	u.API(http.MethodPost, path+"/send-back", `{"comment":"Use the real price."}`)
	mended := u.await(path)
	is(t, mended, "status", "finished", "iterations", "4", "needs_review", "false", "cap_usd", "0.05")
	says(t, mended.Text("output"), "$12", "!$79")
	is(t, u.Do(http.MethodPost, "/api/v1"+path+"/approve", ""), "code", "conflict")
}

func TestTheCriticCanFailADraft(t *testing.T) {
	u := newUser(t)
	fake := u.provider("anthropic", func(task string, _ fakeprovider.Call, reply *fakeprovider.Reply) {
		if task == "critique" {
			reply.Text = "FAIL: it would not pass with our readers."
		}
	})
	u.API(http.MethodPut, acme+"/policy", `{"max_iterations":2}`)
	u.paste("Pro costs $12.")
	path := u.start()
	is(t, u.await(path), "iterations", "2", "needs_review", "true")
	testkit.Equal(t, "critiques", callsOf(fake, "critique"), 2)
	is(t, u.API(http.MethodPost, path+"/approve", ""), "needs_review", "false", "status", "finished")
}

func TestADigestKeepsItsFiguresWhateverAModelSays(t *testing.T) {
	u := newUser(t)
	u.provider("openai", func(_ string, _ fakeprovider.Call, reply *fakeprovider.Reply) { reply.Text = "PASS. Things changed." })
	u.paste("Pro costs $49.")
	says(t, u.run().Text("output"), "$49")
	u.paste("Pro costs $59.")
	says(t, u.run().Text("output"), "$49", "$59")
}

func TestADigestStepsDown(t *testing.T) {
	u := newUser(t)
	u.paste("Pro costs $49.")
	good := u.run()

	u.paste("Pro costs $59.")
	u.save(`{"max_usd_per_run":"0.007"}`)
	cheaper := u.run()
	is(t, cheaper, "needs_review", "false", "by_model.demo-large", "")
	says(t, cheaper.Text("flags"), "downgraded")

	u.paste("Pro costs $69.")
	u.save(`{"max_usd_per_run":"0.0001"}`)
	byRules := u.run()
	is(t, byRules, "status", "finished", "needs_review", "true", "charge_usd", "0", "iterations", "0", "last_good_run", cheaper.Text("id"))
	says(t, byRules.Text("output"), "$59", "$69")
	says(t, byRules.Text("note"), "written without a model", "max_usd_per_run")

	u.provider("openai", func(_ string, _ fakeprovider.Call, reply *fakeprovider.Reply) {
		reply.Status = http.StatusServiceUnavailable
	})
	u.paste("Pro costs $79.")
	u.save(`{"max_usd_per_run":null}`)
	noProvider := u.run()
	is(t, noProvider, "status", "finished", "needs_review", "true", "charge_usd", "0", "cap_usd", good.Text("cap_usd"))
	says(t, noProvider.Text("output"), "$69", "$79")
}

func TestALongFirstDigestLeavesTheDraftItsShareAndLosesNothing(t *testing.T) {
	u := newUser(t)
	const items = 1020
	var text strings.Builder
	for item := range items {
		fmt.Fprintf(&text, "Feature F%04d lets teams export their reports to a spreadsheet.\n", item)
	}
	u.paste(text.String())
	first := u.run()
	is(t, first, "iterations", "1", "needs_review", "false", "flags", "[]")
	says(t, first.Text("output"), "The other 20 are left for the next run")
	says(t, first.Text("by_task"), "condense", "classify", "digest_draft", "critique")
	both := first.Text("output") + u.run().Text("output")
	for item := range items {
		testkit.Equal(t, fmt.Sprint("mentions of item ", item), strings.Count(both, fmt.Sprintf("F%04d", item)), 1)
	}
	is(t, u.run(), "calls", "0")
}

func TestTheCheapStepsLeaveTheDraftItsTurn(t *testing.T) {
	u := newUser(t)
	u.API(http.MethodPut, acme+"/policy", `{"max_llm_turns_per_run":4}`)
	u.paste("One is $1.\n\nTwo is $2.\n\nThree is $3.\n\nFour is $4.")
	is(t, u.run(), "iterations", "1", "needs_review", "false", "turns", "4")
}

func TestTheCheapStepsLeaveTheDraftItsTokens(t *testing.T) {
	u := newUser(t)
	u.provider("openai", func(task string, _ fakeprovider.Call, reply *fakeprovider.Reply) {
		if task == "condense" {
			reply.Usage = &budget.Usage{Input: 1000, Output: 200}
		}
	})
	u.API(http.MethodPut, acme+"/policy", `{"max_tokens_per_run":12000}`)
	var text strings.Builder
	for item := range 20 {
		fmt.Fprintf(&text, "Plan %d is $%d.\n\n", item, 100+item)
	}
	u.paste(text.String())
	run := u.run()
	is(t, run, "iterations", "1", "needs_review", "false", "flags", "[]")
	says(t, run.Text("by_task"), "condense", "digest_draft")
}

func TestAStoppedDigestsChangesAreStillNew(t *testing.T) {
	u := newUser(t)
	release := make(chan struct{})
	fake := u.provider("openai", func(task string, _ fakeprovider.Call, reply *fakeprovider.Reply) {
		if task == "digest_draft" {
			reply.Until = release
		}
	})
	u.paste("Pro costs $49.")
	path := u.start()
	queued := u.start()
	testkit.Eventually(t, "the draft is out", func() bool { return callsOf(fake, "digest_draft") == 1 })
	is(t, u.API(http.MethodGet, queued, ""), "stage", "queued")
	u.API(http.MethodPost, path+"/stop", "")
	is(t, u.await(path), "status", "stopped", "output", "")
	close(release)
	next := u.await(queued)
	is(t, next, "status", "finished", "cache_hits", "1")
	says(t, next.Text("output"), "$49")
}

func TestASourceOnAPrivateAddressIsNotFetched(t *testing.T) {
	u := userOf(t, apptest.Start(t, func(config *web.Config) { config.Guard = nil }).Client)
	site := newSite(t)
	site.pages.Store("/", "A secret.")
	u.save(`{"kind":"digest","sources":[{"url":%q}]}`, site.URL)
	run := u.run()
	is(t, run, "needs_review", "true", "charge_usd", "0")
	says(t, run.Text("output"), "--allow-network", "!secret", "!Nothing changed")
}
