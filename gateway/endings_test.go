package gateway_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

// estimated checks an entry that has no usage: what was seen is charged, and the rest of the hold is free again.
func (r rig) estimated(entry models.Entry) {
	r.t.Helper()
	if !entry.Flags.Has(models.Estimated) || entry.Charge <= 0 || entry.Unconfirmed != 0 || entry.Charge >= entry.Detail.Held {
		r.t.Errorf("want an estimated entry, got %v %+v of a hold of %s", entry.Flags.Names(), entry.Sums, entry.Detail.Held)
	}
	testkit.Equal(r.t, "holds", r.Holds(), 0)
}

// lost checks a call that brought no output, and that the provider may bill all the same.
func (r rig) lost() {
	r.t.Helper()
	r.booked("S 0 failed")
	if entry := r.Entries()[0]; entry.Unconfirmed != 0 || entry.PossibleLoss <= 0 || entry.PossibleLoss > entry.Detail.Held {
		r.t.Errorf("want only a possible loss, got %+v of a hold of %s", entry.Sums, entry.Detail.Held)
	}
}

func TestAStreamIsReadOnAfterItsCallerLeaves(t *testing.T) {
	everyStream(t, "{}", func(t *testing.T, r rig) {
		reply, release := gated(fakeprovider.Reply{Text: unitReply.Text, Usage: &budget.Usage{Input: 45, Output: 511}}, 5)
		r.Provider.Always(reply)
		stream := r.open(r.encode("S", says("Hello", 600)))
		stream.until("two")
		stream.leave()
		time.Sleep(50 * time.Millisecond)
		release()
		r.awaitEntry()
		r.booked("S 0.0078")
	})
}

func TestAStreamGetsOnlySoLongAfterItsCallerLeaves(t *testing.T) {
	everyStream(t, "{}", func(t *testing.T, r rig) {
		r.Gateway.Hurry(0, 20*time.Millisecond, 0, 0)
		reply, _ := gated(unitReply, 5)
		r.Provider.Always(reply)
		stream := r.open(r.unit("S"))
		stream.until("two")
		stream.leave()
		r.estimated(r.awaitEntry())
	})
}

func TestAWholeReplyIsAwaitedAfterItsCallerLeaves(t *testing.T) {
	everyProtocol(t, "{}", func(t *testing.T, r rig) {
		r.Gateway.Hurry(0, time.Millisecond, 0, 0)
		reply, release := gated(unitReply, 0)
		r.Provider.Always(reply)
		ctx, leave := context.WithCancel(t.Context())
		go r.post(ctx, r.unit("S")) //nolint:errcheck // It leaves before any response.
		r.awaitCall()
		leave()
		time.Sleep(50 * time.Millisecond)
		release()
		r.awaitEntry()
		r.booked("S 0.0063")
	})
}

func TestTheEntryIsOnDiskBeforeTheFinishReason(t *testing.T) {
	everyStream(t, "{}", func(t *testing.T, r rig) {
		reply, release := gated(unitReply, 1000)
		r.Provider.Always(reply)
		stream := r.open(r.unit("S"))
		stream.until("eight")
		time.AfterFunc(50*time.Millisecond, release)
		stream.until(map[wire.Dialogue]string{wire.Chat: `"stop"`, wire.Responses: "response.completed", wire.Messages: "end_turn"}[r.form.Dialogue])
		r.booked("S 0.0063")
	})
}

func TestZeroUsageIsExactAndNoUsageIsEstimated(t *testing.T) {
	everyForm(t, "{}", func(t *testing.T, r rig) {
		r.Provider.Always(fakeprovider.Reply{Text: "Hi", Usage: &budget.Usage{}})
		r.answer(r.Call(r.unit("S")))
		r.booked("S 0")
		r.Provider.Always(fakeprovider.Reply{Text: "Hi", NoUsage: true})
		r.answer(r.Call(r.unit("S")))
		r.estimated(r.Entries()[1])
	})
}

func TestAFailedProviderGivesWayToTheNext(t *testing.T) {
	everyForm(t, policy(sThenH), func(t *testing.T, r rig) {
		r.Provider.Script(func(call fakeprovider.Call) fakeprovider.Reply {
			if call.Model == "strong" {
				return fakeprovider.Reply{Status: 529}
			}
			return unitReply
		})
		response := r.Call(r.unit("draft"))
		r.answer(response)
		testkit.Equal(t, "model", response.Header.Get("Farecap-Model"), "H")
		r.booked("S 0 failed", "H 0.00168 downgraded")
		testkit.Equal(t, "turns", r.Run("r").Turns, 1)
	})
}

func TestWaysToFailBeforeTheFirstByte(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		reply fakeprovider.Reply
		flag  string
	}{
		"hangs up":       {fakeprovider.Reply{Drop: true}, "failed"},
		"malformed":      {fakeprovider.Reply{Raw: `{"choices":[`}, "failed"},
		"error in a 200": {fakeprovider.Reply{Raw: `{"error":{"message":"busy"}}`}, "failed"},
		"error event":    {fakeprovider.Reply{Raw: "data: {\"error\":{\"message\":\"busy\"}}\n\n"}, "failed"},
		"redirect":       {fakeprovider.Reply{Status: 307, Header: http.Header{"Location": {"/v1/chat/completions"}}}, "failed"},
	} {
		t.Run(name, func(t *testing.T) {
			r := startChat(t, policy(sThenH))
			r.answer(r.Call(r.unit("H"), "Farecap-Run", "warm")) // A connection that was used before is one that Go would resend on.
			r.Provider.Script(func(call fakeprovider.Call) fakeprovider.Reply {
				if call.Model == "strong" {
					return test.reply
				}
				return unitReply
			})
			r.answer(r.Call(r.unit("draft")))
			r.wentOut(3)
			has(t, r.Booked()[1], "S ", test.flag)
			testkit.Equal(t, "turns", r.Run("r").Turns, 1)
		})
	}
}

func TestAProviderThatIsNeverReachedCostsNothing(t *testing.T) {
	everyProtocol(t, "{}", func(t *testing.T, r rig) {
		gone := httptest.NewServer(nil)
		gone.Close()
		r.PutProvider("fake", gone.URL)
		response := r.Call(r.unit("S"))
		refused(t, response, models.ProviderUnreachable, "could not be reached")
		lacks(t, response.Body+fmt.Sprint(r.Entries()[0].Detail.Notes), "127.0.0.1")
		r.booked("S 0 failed")
	})
}

func TestAProvidersErrorIsPassedOnLessItsSecrets(t *testing.T) {
	everyForm(t, policy(sThenH), func(t *testing.T, r rig) {
		r.Provider.Always(fakeprovider.Reply{
			Status: 400, Text: "prompt is too long for " + fakeprovider.Key + " (sk-proj-****abcd) in org-A1b2C3d4E5f6G7h8",
			Header: http.Header{"Openai-Organization": {"admin-inc"}, "Set-Cookie": {"a=b"}, "X-Request-Id": {"req_1"}},
		})
		response := r.Call(r.unit("draft"))
		testkit.Equal(t, "status", response.Status, 400)
		testkit.Equal(t, "message", response.Text("error.message"), "prompt is too long for [hidden] ([hidden]) in [hidden]")
		testkit.Equal(t, "request id", response.Header.Get("X-Request-Id"), "req_1")
		lacks(t, fmt.Sprint(response.Header), "admin-inc", "a=b", "Farecap-Error")
		r.booked("S 0 failed")
	})
}

func TestAReplyThatCantBeReadLeavesNoHold(t *testing.T) {
	everyProtocol(t, "{}", func(t *testing.T, r rig) {
		r.Provider.Always(fakeprovider.Reply{Raw: "<html>Welcome</html>"})
		refused(t, r.Call(r.unit("S")), models.ProviderUnreachable, "could not be read")
		r.lost()
	})
}

func TestJSONThatIsNoReplyIsAFreeFailure(t *testing.T) {
	everyForm(t, "{}", func(t *testing.T, r rig) {
		const unknownPath = `{"Output":{"__type":"com.amazon.coral.service#UnknownOperationException"},"Version":"1.0"}`
		r.Provider.Always(fakeprovider.Reply{Raw: unknownPath, Header: http.Header{"Content-Type": {"application/json"}}})
		refused(t, r.Call(r.unit("S")), models.ProviderUnreachable, "could not be read")
		r.booked("S 0 failed")
	})
}

func TestAStreamThatBreaksOffEndsWithAnError(t *testing.T) {
	everyStream(t, policy(sThenH), func(t *testing.T, r rig) {
		reply := unitReply
		reply.PauseAfter = 5
		reply.Drop = true
		r.Provider.Always(reply)
		has(t, r.Call(r.unit("draft")).Body, "two", `"error":`, "disconnected before the end")
		r.wentOut(1)
		r.estimated(r.Entries()[0])
		if r.Entries()[0].OutputTokens < 2 {
			t.Error("the output that was seen is not on the entry")
		}
	})
}

func TestASilentProviderTimesOut(t *testing.T) {
	everyForm(t, "{}", func(t *testing.T, r rig) {
		r.Gateway.Hurry(500*time.Millisecond, 0, 0, 0)
		reply, _ := gated(unitReply, 5)
		r.Provider.Always(reply)
		has(t, r.Call(r.unit("S")).Body, "sent nothing for")
		if r.form.stream {
			r.estimated(r.Entries()[0])
		} else {
			r.lost()
		}
	})
}

func TestRepeatedIDsAreSeparateEntries(t *testing.T) {
	everyProtocol(t, "{}", func(t *testing.T, r rig) {
		reply := unitReply
		reply.ID = "same"
		reply.Header = http.Header{"X-Request-Id": {"same"}}
		r.Provider.Always(reply)
		for range 3 {
			r.answer(r.Call(r.unit("S"), "X-Request-Id", "same", "Idempotency-Key", "same"))
		}
		r.booked("S 0.0063", "S 0.0063", "S 0.0063")
		testkit.Equal(t, "the provider's request id", r.lastEntry().Detail.RequestID, "same")
	})
}

func TestStoppingCutsAnOpenStream(t *testing.T) {
	ways := map[wire.Dialogue]func(context.Context, rig) (string, error){
		wire.Chat: func(ctx context.Context, r rig) (string, error) {
			return "run was stopped", r.Ledger.Stop(ctx, models.Farecap, r.Terms().Tenant.ID, "r")
		},
		wire.Responses: func(ctx context.Context, r rig) (string, error) {
			_, err := r.Tenants.Suspend(ctx, models.Farecap, "acme", true)
			return "suspended", err
		},
		wire.Messages: func(ctx context.Context, r rig) (string, error) {
			return "halted", r.Tenants.Halt(ctx, models.Farecap, true)
		},
	}
	everyStream(t, policy(sThenH), func(t *testing.T, r rig) {
		reply, _ := gated(unitReply, 5)
		r.Provider.Always(reply)
		stream := r.open(r.unit("draft"))
		stream.until("two")
		why, err := ways[r.form.Dialogue](t.Context(), r)
		testkit.Must(t, err)
		rest, err := io.ReadAll(stream)
		testkit.Must(t, err)
		has(t, string(rest), `"error":`, why)
		r.estimated(r.Entries()[0])
		testkit.Equal(t, "the next call", r.Call(r.unit("S")).Status, http.StatusPaymentRequired)
		r.wentOut(1)
	})
}

func TestAnEndlessLineIsCutOff(t *testing.T) {
	t.Parallel()
	r := form{wire.Chat, true}.start(t, "{}")
	r.Provider.Always(fakeprovider.Reply{Raw: "data: " + strings.Repeat("x", wire.MaxEventBytes+1)})
	refused(t, r.Call(r.unit("S")), models.ProviderUnreachable, "could not be read")
	r.lost()
}

func TestACallerThatReadsNothingIsLeftBehind(t *testing.T) {
	t.Parallel()
	r := form{wire.Chat, true}.start(t, "{}")
	r.Gateway.Hurry(0, 0, 500*time.Millisecond, 0)
	r.Provider.Always(fakeprovider.Reply{Text: strings.Repeat(strings.Repeat("x", 1<<16)+" ", 256), Usage: &testkit.UnitCall})
	r.open(r.unit("S"))
	r.awaitEntry()
	r.booked("S 0.0063")
}
