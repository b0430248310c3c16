package ledger_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/ledgertest"
	"github.com/farecap/farecap/test/testkit"
)

type booked struct {
	Flags                     []string
	Cost, Charge, Unconfirmed string
}

func bookedAs(entry *models.Entry) booked {
	return booked{entry.Flags.Names(), entry.Cost.String(), entry.Charge.String(), entry.Unconfirmed.String()}
}

func TestEveryWayForACallToEnd(t *testing.T) {
	b := newBench(t, runCap("1"))
	estimated := func(usage budget.Usage) ledger.Outcome {
		outcome := ledgertest.Used(testkit.Strong, usage)
		outcome.Estimated = true
		return outcome
	}
	tooMuch := budget.Usage{Input: 100, Output: 1000}
	for name, c := range map[string]struct {
		outcome ledger.Outcome
		want    booked
	}{
		"an explicit zero":  {ledgertest.Used(testkit.Strong, budget.Usage{}), booked{[]string{}, "0", "0", "0"}},
		"failed":            {ledger.Outcome{Failed: true}, booked{[]string{"failed"}, "0", "0", "0"}},
		"cut off":           {estimated(budget.Usage{Input: 100, Output: 100}), booked{[]string{"estimated"}, "0.0018", "0.0018", "0"}},
		"a large estimate":  {estimated(tooMuch), booked{[]string{"estimated"}, "0.0063", "0.0063", "0"}},
		"more than held":    {ledgertest.Used(testkit.Strong, tooMuch), booked{[]string{"overrun"}, "0.0153", "0.0063", "0.009"}},
		"a cost of its own": {ledger.Outcome{Reported: new(usd("0.002"))}, booked{[]string{}, "0.002", "0.002", "0"}},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Equal(t, name, bookedAs(b.settle(b.hold(b.unitCall(name)), c.outcome)), c.want)
		})
	}
	testkit.Equal(t, "alerts", b.alerts(), []models.AlertType{models.CallOverrun})
	testkit.Equal(t, "a failed call's turns", b.standing("failed").Run.Turns, 0)
}

func TestARestartEndsEveryHold(t *testing.T) {
	b := newBench(t, runCap("0.04"))
	var authorizations []*ledger.Authorization
	for range 6 {
		authorizations = append(authorizations, b.hold(b.unitCall("r")))
	}
	b.Restart()

	testkit.Equal(t, "holds", len(b.standing("").Holds), 0)
	testkit.Equal(t, "entries", len(b.entries()), 6)
	for _, entry := range b.entries() {
		testkit.Equal(t, "entry", bookedAs(&entry), booked{[]string{"interrupted"}, "0", "0", "0.0063"})
	}
	_, err := b.Hold(t.Context(), b.unitCall("r"), nil)
	testkit.Refused(t, err, models.BudgetExceeded)

	late := ledgertest.Used(testkit.Strong, budget.Usage{Input: 120, Output: 80})
	correction := b.settle(authorizations[0], late)
	testkit.Equal(t, "late usage", bookedAs(correction), booked{[]string{"correction"}, "0.00156", "0.00156", "-0.0063"})
	testkit.Equal(t, "the same again", b.settle(authorizations[0], late).Seq, correction.Seq)

	released, err := b.Release(t.Context(), ledgertest.Admin, b.tenant, "r")
	testkit.Must(t, err)
	testkit.Equal(t, "released", released, usd("0.0315"))
	testkit.Equal(t, "usage after a release", bookedAs(b.settle(authorizations[1], late)), booked{[]string{"failed", "correction"}, "0.00156", "0", "0"})
	run := b.standing("r").Run
	testkit.Equal(t, "calls, unconfirmed", []int64{run.Calls, int64(run.Unconfirmed)}, []int64{6, 0})
}

func TestAnAccountThatCantBeReadRefusesCalls(t *testing.T) {
	b := newBench(t, runCap("1"))
	out := b.hold(b.unitCall("r"))
	mend := testkit.BreakLedger(t, b.Store)
	for range 2 { // The second must load the account again, beside its open hold.
		_, err := b.Hold(t.Context(), b.unitCall("another"), nil)
		testkit.Refused(t, err, models.LedgerUnavailable)
	}
	mend()
	testkit.Equal(t, "charge", b.settle(out, ledgertest.Used(testkit.Strong, testkit.UnitCall)).Charge, usd("0.0063"))
}

func TestTheCallersRowsShareTheEntrysCommit(t *testing.T) {
	b := newBench(t, runCap("1"))
	const note = store.Setting[string]("note")
	outcome := ledgertest.Used(testkit.Strong, testkit.UnitCall)
	_, err := b.Settle(t.Context(), b.hold(b.unitCall("r")), outcome, func(tx *gorm.DB) error { return note.Set(tx, "kept") })
	testkit.Must(t, err)

	failing := func(tx *gorm.DB) error { return errors.Join(note.Set(tx, "undone"), tx.Exec("SELECT nonsense").Error) }
	receipt, err := b.Settle(t.Context(), b.hold(b.unitCall("r")), outcome, failing)
	testkit.Must(t, err)

	value, err := note.Get(b.Store.Read)
	testkit.Must(t, err)
	testkit.Equal(t, "note", value, "kept")
	testkit.Equal(t, "told of the failure", receipt.InTxErr != nil, true)
	testkit.Equal(t, "entries", len(b.entries()), 2)
}

func TestOneCallersFailedRowsUndoNoOthers(t *testing.T) {
	b := newBench(t, runCap("1"))
	note := func(n int) store.Setting[bool] { return store.Setting[bool](fmt.Sprint("note ", n)) }
	fails := func(n int) bool { return n%4 == 1 }
	var authorizations []*ledger.Authorization
	for range 40 {
		authorizations = append(authorizations, b.hold(b.unitCall("r")))
	}
	var settling sync.WaitGroup
	for n, authorization := range authorizations {
		outcome := ledgertest.Used(testkit.Strong, testkit.UnitCall)
		write := func(tx *gorm.DB) error {
			if err := note(n).Set(tx, true); err != nil || !fails(n) {
				return err
			}
			return tx.Exec("SELECT nonsense").Error
		}
		settling.Go(func() {
			receipt, settleErr := b.Settle(t.Context(), authorization, outcome, write)
			kept, readErr := note(n).Get(b.Store.Read)
			testkit.Equal(t, fmt.Sprint("call ", n, ": no error, told of a failure, kept"),
				[]bool{errors.Join(settleErr, readErr) == nil, receipt.InTxErr != nil, kept}, []bool{true, fails(n), !fails(n)})
		})
	}
	settling.Wait()
	testkit.Equal(t, "entries", len(b.entries()), len(authorizations))
}

func TestAnUnwritableLedgerRefusesCallsAndBooksAnswersLater(t *testing.T) {
	b := newBench(t, runCap("1"))
	out := b.hold(b.unitCall("r"))
	mend := testkit.BreakLedger(t, b.Store)

	_, err := b.Hold(t.Context(), b.unitCall("r"), nil)
	testkit.Refused(t, err, models.LedgerUnavailable)
	testkit.Equal(t, "writable", b.Writable(), false)
	settled := make(chan error)
	go func() {
		_, err := b.Settle(t.Context(), out, ledgertest.Used(testkit.Strong, testkit.UnitCall), nil)
		settled <- err
	}()
	_, err = b.Hold(t.Context(), b.unitCall("r"), nil)
	testkit.Refused(t, err, models.LedgerUnavailable)

	mend()
	testkit.Must(t, <-settled)
	testkit.Equal(t, "writable again", b.Writable(), true)
	testkit.Equal(t, "charge", b.standing("r").Run.Charge, usd("0.0063"))
	testkit.Equal(t, "holds", len(b.standing("").Holds), 0)
}

func TestACorrectionWhoseCommitFailsIsBookedAsAtTheFirstTry(t *testing.T) {
	b := newBench(t, runCap("1"))
	out := b.hold(b.unitCall("r"))
	b.Restart()
	testkit.Equal(t, "interrupted entries", len(b.entries()), 1)
	testkit.Must(t, b.Store.Write.Exec("ALTER TABLE rollups RENAME COLUMN charge TO away").Error)

	var receipt ledger.Receipt
	settled := make(chan error)
	go func() {
		var err error
		receipt, err = b.Settle(t.Context(), out, ledgertest.Used(testkit.Strong, testkit.UnitCall), nil)
		settled <- err
	}()
	testkit.Eventually(t, "a commit fails", func() bool { return !b.Writable() })
	testkit.Must(t, b.Store.Write.Exec("ALTER TABLE rollups RENAME COLUMN away TO charge").Error)

	testkit.Must(t, <-settled)
	testkit.Equal(t, "entry", bookedAs(receipt.Entry), booked{[]string{"correction"}, "0.0063", "0.0063", "-0.0063"})
	testkit.Equal(t, "unconfirmed", b.standing("r").Run.Unconfirmed, 0)
}

func TestACacheHitIsAFreeTurn(t *testing.T) {
	b := newBench(t, budget.Limits{MaxUSDPerRun: new(usd("0")), MaxLLMTurnsPerRun: new(int64(1))})
	hit := ledger.Hit{Run: b.ref("r"), Model: "S", Passes: []budget.Pass{testkit.Strong.Pass(testkit.UnitCall)}}
	receipt, err := b.CacheHit(t.Context(), hit, nil)
	testkit.Must(t, err)
	testkit.Equal(t, "entry", bookedAs(receipt.Entry), booked{[]string{"cached"}, "0", "0", "0"})
	testkit.Equal(t, "saved", receipt.Entry.Saved, usd("0.0063"))

	_, err = b.CacheHit(t.Context(), hit, nil)
	testkit.Equal(t, "limit", testkit.Refused(t, err, models.BudgetExceeded).Reason.Limit, "max_llm_turns_per_run")
}

func TestOutsideSpendIsCappedAndCountedOnce(t *testing.T) {
	b := newBench(t, runCap("1"))
	b.Edit(b.tenant, func(_ *models.Tenant, plan *models.Plan) { plan.Markup = 50 * budget.OnePercent })
	charge := func(actor models.Actor, id, cost string) error {
		_, err := b.Charge(t.Context(), actor, b.ref("r"), ledger.Outside{ID: id, Cost: usd(cost)})
		return err
	}
	service := models.Actor{Kind: models.ServiceKey}
	testkit.Must(t, charge(service, "a", "0.5"))
	testkit.Must(t, charge(service, "a", "0.5"))
	testkit.Refused(t, charge(service, "a", "0.1"), models.Conflict)
	testkit.Refused(t, charge(service, "b", "0.2"), models.BudgetExceeded)
	testkit.Refused(t, charge(models.Actor{Kind: models.TenantKey, TenantID: b.tenant}, "c", "0.01"), models.Forbidden)

	_, err := b.Credit(t.Context(), ledgertest.Admin, b.tenant, ledger.Credit{Run: "r", Amount: usd("0.75")})
	testkit.Must(t, err)
	testkit.Refused(t, charge(service, "b", "0.2"), models.BudgetExceeded) // A credit refills no cap.
	testkit.Equal(t, "charge", b.standing("r").Run.Charge, usd("0.75"))
}

func TestVerifyFindsWhatWasTamperedWith(t *testing.T) {
	b := newBench(t, runCap("1"))
	b.spend("r", "0.10")
	b.clock.Advance(time.Second)
	b.spend("r", "0.20")
	testkit.Must(t, b.Store.Fold(t.Context()))
	for _, column := range []string{
		"entry_ranges.last_seq", "accounts.owed", "accounts.month_covered", "runs.charge", "runs.turns", "runs.risk",
		"rollups.calls", "rollups.last_seq", "entries.cost", "entries.output_tokens",
	} {
		table, name, _ := strings.Cut(column, ".")
		change := "UPDATE " + table + " SET " + name + " = " + name
		testkit.Must(t, b.Store.Write.Exec(change+" + 1").Error)
		report, err := ledger.Verify(t.Context(), b.Store)
		testkit.Must(t, err)
		if report.Differences == 0 {
			t.Errorf("a change to %s went unseen", column)
		}
		testkit.Must(t, b.Store.Write.Exec(change+" - 1").Error)
	}
	for _, figure := range []string{`"runs":1`, `"tokens":300000`} {
		const replace = "UPDATE accounts SET counters = REPLACE(counters, ?, ?)"
		testkit.Must(t, b.Store.Write.Exec(replace, figure, figure+"0").Error)
		report, err := ledger.Verify(t.Context(), b.Store)
		testkit.Must(t, err)
		testkit.Equal(t, "differences after a change to "+figure, report.Differences, 1)
		testkit.Must(t, b.Store.Write.Exec(replace, figure+"0", figure).Error)
	}
}

func TestAReplysToolCallsSettleItOnlyIfAllAreAllowed(t *testing.T) {
	b := newBench(t, budget.Limits{MaxToolCallsPerRun: new(int64(2))})
	outcome := ledgertest.Used(testkit.Strong, testkit.UnitCall)
	search := ledger.ToolCall{Name: "search"}
	_, receipt, err := b.JudgeAndSettle(t.Context(), b.hold(b.unitCall("r")), outcome, nil, search)
	testkit.Must(t, err)
	testkit.Equal(t, "charge", receipt.Entry.Charge, usd("0.0063"))

	authorization := b.hold(b.unitCall("r"))
	judgement, receipt, err := b.JudgeAndSettle(t.Context(), authorization, outcome, nil, search, search)
	testkit.Must(t, err)
	testkit.Equal(t, "allowed", judgement.Allowed, []bool{true, false})
	testkit.Equal(t, "booked, holds", []any{receipt.Entry != nil, len(b.standing("r").Holds)}, []any{false, 1})
	b.settle(authorization, outcome)
	run := b.standing("r").Run
	testkit.Equal(t, "calls, tool calls", []int64{run.Calls, run.ToolCalls}, []int64{2, 2})
}
