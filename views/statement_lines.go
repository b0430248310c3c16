package views

import (
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/reports"
)

type totalLine struct {
	label  string
	amount budget.Money
}

// totalLines returns the amounts that add up to a statement's total.
func totalLines(s *reports.Statement) []totalLine {
	lines := []totalLine{{feeLabel(s), s.Fee}, {"Usage", s.Usage.Charge}, {"Included in the plan", -s.Included}}
	if s.Drawn != 0 {
		lines = append(lines, totalLine{"Paid with prepaid credit", -s.Drawn})
	}
	lines = append(lines, totalLine{"Credits", -s.Credited})
	for _, adjustment := range s.Adjustments {
		lines = append(lines, totalLine{adjustment.Reason.Label(), adjustment.Amount})
	}
	return lines
}
