package billing

import (
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/test/testkit"
)

func TestAnUpgradeFreezesWhatThePagesShowed(t *testing.T) {
	w := newLinked(t, `{"monthly_fee_usd": 49}`, fakestripe.Subscription{Fee: 3000})
	w.putPlan("pro", `{"monthly_fee_usd": 99}`)
	w.clock.Advance(passEvery)
	w.putPlan("pro", `{"monthly_fee_usd": 49}`)
	w.spend("a", "5")
	w.sync()
	w.spend("a", "2")
	w.clock.Set(testkit.Time("2027-02-20T12:00:00Z"))
	for _, format11 := range []string{"UPDATE tenants SET legacy_periods = TRUE", "DELETE FROM invoice_items", "UPDATE stripe_customers SET read_from = 0"} {
		testkit.Must(t, w.store.Write.Exec(format11).Error)
	}
	testkit.Must(t, w.billing.closePeriods(t.Context(), 0))
	w.waitUntil("2027-03-16T00:00:00Z")
	w.wantStatement("2027-01-20", "closed: fee 99, owed 7, credited 0 = 106")
	w.wantStatement("2027-02-20", "closed: fee 30, owed 0, credited 0, brought_forward 2 = 32")
}

func TestTheMigrationFindsTheGapsBetweenBatches(t *testing.T) {
	w := newCompany(t, `{}`, fakestripe.Subscription{})
	for _, change := range []string{linkA, unlinkA, linkA, unlinkA, linkA} {
		w.spend("a", "1")
		w.spend("a", "2")
		w.clock.Advance(time.Minute)
		w.put("a", change)
		w.sync()
	}
	exclusions := func() (rows []exclusion) {
		testkit.Must(t, w.store.Read.Omit("id").Order("first_seq").Find(&rows).Error)
		return rows
	}
	want := exclusions()
	testkit.Equal(t, "gaps", len(want), 3)
	migration, err := os.ReadFile("../models/store/migrations/014_statements.sql")
	testkit.Must(t, err)
	testkit.Must(t, w.store.Write.Exec("DELETE FROM exclusions").Error)
	testkit.Must(t, w.store.Write.Exec(regexp.MustCompile(`INSERT INTO exclusions[^;]+`).FindString(string(migration))).Error)
	testkit.Equal(t, "exclusions", exclusions(), want)
}
