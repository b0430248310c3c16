package reports_test

import (
	"testing"
	"time"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/testkit"
)

func TestALossOutlivesItsMonthUntilTheFeeRises(t *testing.T) {
	f := newFirm(t)
	f.plan("flat", "149", "0", 0, false)
	f.plan("dearer", "249", "0", 0, false)
	kestrel := f.tenant("kestrel", "flat")
	osprey := f.tenant("osprey", "flat")
	f.spend(kestrel, "april", "", "chat", "190")
	f.spend(osprey, "april", "", "chat", "160")
	f.spend(f.tenant("juniper", "flat"), "april", "", "chat", "149.000078")
	losses := func() (lines []string) {
		all, err := f.Losses(t.Context(), models.Farecap)
		testkit.Must(t, err)
		for _, loss := range all {
			if lines = append(lines, marginFigures(loss.Figures)...); loss.Since != nil {
				lines = append(lines, "since: "+loss.Since.Cost.String())
			}
		}
		return lines
	}
	testkit.Equal(t, "in April", losses(), []string{"kestrel: 149 - 190 = -41", "osprey: 149 - 160 = -11"})

	f.clock.Set(april.End.Time().Add(time.Hour))
	f.spend(kestrel, "may", "", "chat", "6")
	f.tenant("osprey", "dearer")
	testkit.Equal(t, "on 1 May", losses(), []string{"kestrel: 149 - 190 = -41", "since: 6"})

	f.spend(kestrel, "may", "", "chat", "194")
	testkit.Equal(t, "once May is worse", losses(), []string{"kestrel: 149 - 200 = -51"})
}

func TestAFreePlansLossOutlivesItsMonthWithoutACall(t *testing.T) {
	f := newFirm(t)
	f.plan("free", "0", "0", 0, false)
	f.spend(f.tenant("wren", "free"), "april", "", "chat", "12")
	f.clock.Set(april.End.Time().Add(time.Hour))
	losses, err := f.Losses(t.Context(), models.Farecap)
	testkit.Must(t, err)
	if len(losses) != 1 || losses[0].Figures.Margin() != -testkit.USD("12") {
		t.Errorf("got %+v, want April's loss of $12", losses)
	}
}
