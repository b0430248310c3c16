package source_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/workflows/source"
)

func rss(items ...string) string {
	var feed strings.Builder
	for _, item := range items {
		parts := strings.Split(item, "|")
		fmt.Fprintf(&feed, "<item><guid>%s</guid><title>%s</title><description>%s</description></item>", parts[0], parts[1], parts[2])
	}
	return "<rss><channel>" + feed.String() + "</channel></rss>"
}

func TestChanges(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		want          []string
	}{
		"markup and times": {
			"<p id=a1>Pro $49<script>t=1</script><p>Generated at 10:00:01", "<p id=b2>Pro  $49<script>t=2</script><p>Generated at 11:30:00", nil,
		},
		"a move":            {"One\nTwo\nThree", "Three\nOne\nTwo", nil},
		"a price":           {"Intro\nPro $49\nTeam $99", "Intro\nPro $99\nTeam $99", []string{": Pro $49 > Pro $99"}},
		"prices swapped":    {"<h2>A</h2><p>$1<h2>B</h2><p>$2", "<h2>A</h2><p>$2<h2>B</h2><p>$1", []string{"A: $1 > $2", "B: $2 > $1"}},
		"a renamed heading": {"<h2>Pro</h2><p>Fast<p>Safe", "<h2>Plus</h2><p>Fast<p>Safe", []string{": Pro > Plus"}},
		"a feature spreads": {"<h2>A</h2><p>x<h2>B</h2><p>SSO", "<h2>A</h2><p>x<p>SSO<h2>B</h2><p>SSO", []string{"A:  > SSO"}},
		"reworded, removed": {"A\nFree trial\nB\nPhone support", "A\nNo trial\nB", []string{": Free trial > No trial", ": Phone support > "}},
		"a feed rolls on":   {rss("2|v2|Fixes", "1|v1|Fixes"), rss("3|v3|Fixes", "2|v2|Fixes"), []string{":  > v3\nFixes"}},
		"an entry's edit":   {rss("1|Pro at $49|Soon"), rss("1|Pro at $59|Soon"), []string{": Pro at $49 > Pro at $59"}},
		"ids that churn":    {rss("a|News|Text"), rss("b|News|Text"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, change := range source.Compare(parse(t, c.before), parse(t, c.after)).Changes() {
				got = append(got, change.Under+": "+change.Old+" > "+change.New)
			}
			testkit.Equal(t, name, got, c.want)
		})
	}
}

// However few changes each run reports, the rest stay new, and in the end every new line has been told.
func TestUnreportedChangesStayNew(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	page := func() []source.OutlineLine {
		text := "Start\n"
		for range random.IntN(30) {
			text += []string{"# Plan %c\n", "Seat %c\n", "Costs $%d\n", "\nNote %c\n"}[random.IntN(4)]
			text = fmt.Sprintf(text, 'a'+random.IntN(6))
		}
		return parse(t, text)
	}
	for range 500 {
		baseline, after := page(), page()
		told := texts(baseline)
		for runs := 0; ; runs++ {
			diff := source.Compare(baseline, after)
			changes := diff.Changes()
			if len(changes) == 0 {
				break
			} else if runs > 200 {
				t.Fatalf("the changes never end: %v", changes)
			}
			reported := changes[random.IntN(len(changes))]
			told += "\n" + reported.New
			baseline = diff.Baseline(func(change source.Change) bool { return change == reported })
		}
		for _, line := range after {
			if !strings.Contains(told, line.Text) {
				t.Fatalf("%q was never reported", line.Text)
			}
		}
	}
}
