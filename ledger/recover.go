package ledger

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
)

const (
	beatEvery = 2 * time.Second
	// DeadAfter is how long a node on PostgreSQL may be silent before the others end its holds.
	DeadAfter = 15 * time.Second

	// databaseNow is PostgreSQL's clock, so that nodes' own clocks play no part in who seems dead.
	databaseNow = "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000000 AS BIGINT)"
	// opsAtOnce is how many operations of a clean-up share a commit.
	opsAtOnce = 256
)

func (l *Ledger) register(ctx context.Context) error {
	db := l.store.Write.WithContext(ctx)
	now := databaseNow
	if !l.store.Postgres {
		now = "0"
		if err := db.Exec("DELETE FROM nodes").Error; err != nil {
			return err
		}
	}
	return db.Raw("INSERT INTO nodes (seen) VALUES (" + now + ") RETURNING id").Scan(&l.node).Error
}

// heartbeat says that this node lives, and takes over from those that don't. After an outage of the
// database every node looks dead, so it first gives the others time to be seen again.
func (l *Ledger) heartbeat(ctx context.Context) {
	const beat = "INSERT INTO nodes (id, seen) VALUES (?, " + databaseNow + ") ON CONFLICT (id) DO UPDATE SET seen = excluded.seen"
	const removeDead = "DELETE FROM nodes WHERE seen < " + databaseNow + " - ?"
	const worker = "sending heartbeats"
	l.store.Workers.Alive(worker)
	connectedSince := time.Now()
	for ticker := time.Tick(beatEvery); ; {
		select {
		case <-ctx.Done():
			_ = l.execSoon(context.WithoutCancel(ctx), "DELETE FROM nodes WHERE id = ?", l.node) // Else another node removes it later.
			return
		case <-ticker:
		}
		if l.execSoon(ctx, beat, l.node) != nil {
			connectedSince = time.Now()
			continue
		}
		l.store.Workers.Alive(worker)
		l.inbox.signal(everyTenant) // In case a signal to stop a run was lost.
		if time.Since(connectedSince) < 2*beatEvery {
			continue
		}
		if err := errors.Join(l.execSoon(ctx, removeDead, DeadAfter.Microseconds()), l.recover(ctx)); err != nil && ctx.Err() == nil {
			slog.Warn("ending dead nodes' holds", "error", err)
		}
	}
}

func (l *Ledger) execSoon(ctx context.Context, statement string, value int64) error {
	ctx, cancel := context.WithTimeout(ctx, DeadAfter/3)
	defer cancel()
	return l.store.Write.WithContext(ctx).Exec(statement, value).Error
}

type strandedHold struct {
	ID, TenantID int64
	Name         string
}

// recover ends the holds of nodes that are gone, as interrupted. It needs no fold of its own: one follows the start,
// and several follow another node's last commit before that node counts as dead. A durable hold belongs to no node.
func (l *Ledger) recover(ctx context.Context) error {
	var stranded []strandedHold
	limited, cancel := context.WithTimeout(ctx, DeadAfter/3) // The next heartbeat waits for this.
	defer cancel()
	err := l.store.Read.WithContext(limited).Raw(`SELECT holds.id, holds.tenant_id, runs.name FROM holds JOIN runs ON runs.id = holds.run_id
		WHERE holds.node_id NOT IN (0, ?) AND holds.node_id NOT IN (SELECT id FROM nodes) ORDER BY holds.id`, l.node).Scan(&stranded).Error
	if err != nil {
		return err
	}
	return doAll(ctx, l, stranded, func(found strandedHold) *op {
		return opOnRun(found.TenantID, found.Name, func(t *rules.Tenant, run *models.Run) error {
			return t.Interrupt(run, found.ID)
		})
	})
}

func doAll[T any](ctx context.Context, l *Ledger, items []T, opFor func(T) *op) error {
	var group errgroup.Group
	group.SetLimit(opsAtOnce)
	for _, item := range items {
		group.Go(func() error { return l.do(ctx, opFor(item)) })
	}
	return group.Wait()
}
