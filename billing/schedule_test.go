package billing

import (
	"testing"
	"time"

	"github.com/farecap/farecap/internal/testkit"
	"github.com/farecap/farecap/jobs"
)

func TestTheJobCatchesUpAMissedNight(t *testing.T) {
	w := newWorld(t)
	w.subscribe("a")
	w.spend("a", "1")
	queue := jobs.New(w.store)
	testkit.Must(t, w.billing.Schedule(t.Context(), queue))
	wantLag := func(want time.Duration) {
		t.Helper()
		lag, err := w.billing.Lag(t.Context())
		testkit.Must(t, err)
		testkit.Equal(t, "lag", lag, want)
	}
	testkit.Must(t, queue.RunDue(t.Context()))
	w.wantInStripe("a", "0")
	wantLag(0)

	w.clock.Set(testkit.Time("2027-01-21T09:00:00Z"))
	wantLag(7 * time.Hour)
	testkit.Must(t, queue.RunDue(t.Context()))
	w.wantInStripe("a", "1")
	wantLag(0)
}
