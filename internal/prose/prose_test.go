package prose_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/farecap/farecap/internal/prose"
	"github.com/farecap/farecap/test/testkit"
)

func TestWhichFiguresASourceVouchesFor(t *testing.T) {
	known := prose.FiguresIn("Pro is $12.00 for 79 seats, 1,200 EUR a year, 5% off from 2026-03-01, in version 1.10. Plan 2 $30")
	for draft, want := range map[string][]string{
		"$12, 12 dollars, €1200, 5 percent, March 1, 79 seats, 1.10, $30": nil,
		"It costs $79, then $79": {"$79"},
		"$120 or 12% in 1.1":     {"$120", "12%", "1.1"},
	} {
		t.Run(draft, func(t *testing.T) {
			testkit.Equal(t, draft, known.Lacks(prose.Figures(draft)), want)
		})
	}
}

func TestADescriptionKeepsTheFiguresThatChanged(t *testing.T) {
	filler := strings.Repeat("and so on ", 40)
	for revision, want := range map[prose.Revision][]string{
		{Old: "Pro $49", New: "Pro $59"}: {"“Pro $49” is now “Pro $59”."},
		{Old: "Seats 5 " + filler + "cost $10 " + filler, New: "Seats 8 " + filler + "cost $12 " + filler}: {"5", "8", "$10", "$12"},
		{New: "A launch. " + filler + ". It costs $7."}:                                                    {"A launch.", "$7"},
		{Old: "Students get 20% off"}:                                                                      {"Removed", "20%"},
	} {
		got := revision.Describe()
		for _, part := range want {
			if !strings.Contains(got, part) || len(got) > 500 {
				t.Errorf("%q lacks %q, or is too long", got, part)
			}
		}
	}
}

func TestClipCutsNeitherACharacterNorANumber(t *testing.T) {
	const text = "月額料金は12345円です"
	for maximum := 3; maximum < len(text); maximum++ {
		if got := prose.Clip(text, maximum); !utf8.ValidString(got) || prose.FiguresIn(text).Lacks(prose.Figures(got)) != nil {
			t.Errorf("at %d: %q", maximum, got)
		}
	}
}
