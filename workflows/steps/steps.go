// Package steps saves each step of a workflow's run. After a restart the run starts again from the top,
// and every step that had finished returns its saved result, so nothing is done or paid for twice.
package steps

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gorm.io/gorm"

	"github.com/farecap/farecap/approvals"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Run is a workflow's run, as its steps see it.
type Run struct {
	Store     *store.Store
	Ledger    *ledger.Ledger
	Gateway   *gateway.Gateway
	Approvals *approvals.Service
	// Terms are the tenant's as the work began. The ledger applies the current ones.
	Terms        *models.Terms
	CurrentTerms func(ctx context.Context, tenantID int64) (*models.Terms, error)
	ID           int64
	Name         string
}

// Policy is the policy in force.
func (r *Run) Policy() *budget.Policy { return &r.Terms.Policy }

// Once returns a step's saved result, or else does it and saves that. A step that fails is not saved.
func Once[T any](ctx context.Context, run *Run, step string, do func() (T, error)) (T, error) {
	result, found, err := Saved[T](ctx, run, step)
	if found || err != nil {
		return result, err
	}
	if result, err = do(); err != nil {
		return result, err
	}
	return result, Save(run.Store.Write.WithContext(context.WithoutCancel(ctx)), run.ID, step, result)
}

// Saved returns a step's result, if it has one.
func Saved[T any](ctx context.Context, run *Run, step string) (result T, found bool, err error) {
	var text string
	err = run.Store.Read.WithContext(ctx).Raw("SELECT result FROM workflow_steps WHERE run_id = ? AND name = ?", run.ID, step).Scan(&text).Error
	found = text != ""
	if found && err == nil {
		err = json.Unmarshal([]byte(text), &result)
	}
	return result, found, err
}

// Save stores a step's result. It fails if there is one, so two nodes can never both take the same step.
func Save[T any](tx *gorm.DB, runID int64, step string, result T) error {
	text, err := json.Marshal(result, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return tx.Exec("INSERT INTO workflow_steps (run_id, name, result) VALUES (?, ?, ?)", runID, step, string(text)).Error
}

// Forget deletes a run's steps, but for the one named.
func Forget(tx *gorm.DB, runID int64, except string) error {
	return tx.Exec("DELETE FROM workflow_steps WHERE run_id = ? AND name <> ?", runID, except).Error
}
