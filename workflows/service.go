// Package workflows keeps tenants' digests and agents, and starts, resumes and reviews their runs.
package workflows

import (
	"context"
	"crypto/rand"
	"errors"

	"gorm.io/gorm"

	"github.com/farecap/farecap/approvals"
	"github.com/farecap/farecap/gateway"
	"github.com/farecap/farecap/internal/publicnet"
	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/workflows/agent"
	"github.com/farecap/farecap/workflows/digest"
)

const (
	runJob      jobs.Kind = "workflow.run"
	scheduleJob jobs.Kind = "workflow.schedule"

	runsAtOnce      = 128
	schedulesAtOnce = 4
)

// Config is what workflows stand on.
type Config struct {
	Store     *store.Store
	Ledger    *ledger.Ledger
	Gateway   *gateway.Gateway
	Approvals *approvals.Service
	Jobs      *jobs.Queue
	Terms     func(ctx context.Context, tenantID int64) (*models.Terms, error)
	// Guard lists the private networks that sources and MCP servers may be on.
	Guard publicnet.Guard
}

// Service is every operation on workflows.
type Service struct {
	config    Config
	store     *store.Store
	transport *agent.Transport
	reader    *digest.Reader
	// worker names this process on the runs that it is at work on.
	worker string
}

// New makes the service, and gives the queue its runs and schedules. Also keep Watch running.
func New(config Config) *Service {
	guarded := config.Guard.Transport()
	s := &Service{config: config, store: config.Store, transport: agent.NewTransport(guarded), reader: digest.NewReader(guarded), worker: rand.Text()}
	config.Jobs.Handle(runJob, runsAtOnce, s.work)
	config.Jobs.Handle(scheduleJob, schedulesAtOnce, s.startOnSchedule)
	return s
}

// Erase deletes a tenant's workflows, and all that their runs read and wrote. The bills stay. Their jobs
// find nothing to do, and end.
func Erase(tx *gorm.DB, tenantID int64) error {
	return errors.Join(tx.Where("tenant_id = ?", tenantID).Delete(&Run{}).Error, tx.Where("tenant_id = ?", tenantID).Delete(&Workflow{}).Error)
}
