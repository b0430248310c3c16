package reports

import (
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// MaxLines is how many lines a list by task or by model has. Callers can invent any number of either.
const MaxLines = 250

// fold keeps a list's first lines and sums the others into rest, so that it still adds up.
func fold[T any](lines []T, rest T, add func(*T, T)) []T {
	if len(lines) <= MaxLines {
		return lines
	}
	for _, line := range lines[MaxLines-1:] {
		add(&rest, line)
	}
	return append(lines[:MaxLines-1:MaxLines-1], rest)
}

func foldBill(bill budget.Bill) budget.Bill {
	bill.ByTask = fold(bill.ByTask, budget.Item{Task: models.OtherTasks}, (*budget.Item).Add)
	bill.ByModel = fold(bill.ByModel, budget.Item{Model: models.OtherModels}, (*budget.Item).Add)
	return bill
}
