package reports

import (
	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/budget"
)

// MaxLines is how many lines a list by task or by model has. Callers can invent any number of either.
const MaxLines = 1000

// AllOthers names the last line of a list that was too long, which sums all that were left out.
const AllOthers = "(all others)"

// limitLines keeps a list's first lines and sums the others into rest, so that it still adds up.
func limitLines[T any](lines []T, rest T, add func(*T, T)) []T {
	if len(lines) <= MaxLines {
		return lines
	}
	for _, line := range lines[MaxLines-1:] {
		add(&rest, line)
	}
	return append(lines[:MaxLines-1:MaxLines-1], rest)
}

func limitBill(bill budget.Bill) budget.Bill {
	bill.ByTask = limitLines(bill.ByTask, budget.Item{Task: AllOthers}, (*budget.Item).Add)
	bill.ByModel = limitLines(bill.ByModel, budget.Item{Model: AllOthers}, (*budget.Item).Add)
	return bill
}

func limitUsage(lines []billing.UsageLine) []billing.UsageLine {
	return limitLines(lines, billing.UsageLine{Task: AllOthers, Model: AllOthers}, addUsage)
}

func addUsage(sum *billing.UsageLine, line billing.UsageLine) {
	sum.Calls += line.Calls
	sum.CacheHits += line.CacheHits
	sum.InputTokens += line.InputTokens
	sum.OutputTokens += line.OutputTokens
	sum.Add(line.Quantities)
	sum.Charge += line.Charge
	sum.Cost += line.Cost
}
