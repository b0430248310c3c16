package views

import (
	"strings"
	"testing"

	"github.com/farecap/farecap/billing"
)

func TestAPausedTopUpNamesTheNextStep(t *testing.T) {
	declined := billing.Card{MethodID: "pm_1", Label: "VISA ending in 0341"}
	other := billing.Card{MethodID: "pm_2", Label: "VISA ending in 4242"}
	tests := []struct {
		name  string
		pause billing.Pause
		saved billing.Card
		want  string
	}{
		{"with the declined card", billing.PausedByDecline, declined, "Buy credit"},
		{"with no card", billing.PausedByDecline, billing.Card{}, "Buy credit"},
		{"after paying with another", billing.PausedByDecline, other, "4242. Press Resume"},
		{"after a change of terms", billing.PausedByChange, other, "has changed"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			advice := pauseAdvice(&billing.Purchasing{Card: test.saved, TopUp: &billing.AutoTopUp{Card: declined, Paused: test.pause}})
			if !strings.Contains(advice, test.want) {
				t.Errorf("%q lacks %q", advice, test.want)
			}
		})
	}
}
