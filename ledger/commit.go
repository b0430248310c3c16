package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
)

// commit is one transaction, and the rows that it has yet to write.
type commit struct {
	*writer
	ctx   context.Context
	tx    *gorm.DB
	books []*book
	wrote bool

	holds      pending[models.Hold]
	endedHolds []int64
	entries    pending[models.Entry]
	events     pending[models.Event]
	runs       map[*models.Run]bool
	// stored is how the operations' runs were filed as the commit began, until they are written.
	stored       map[*models.Run]filing
	rollups      map[rollupKey]*models.Rollup
	alerts       []models.Alert
	alertsRaised int
	// counted are the alerts that stand for several calls, until they are written.
	counted []models.Alert
	extras  []extra
}

// pending keeps rows after they are written, for the report of the commit.
type pending[T any] struct {
	rows    []*T
	written int
}

func (p *pending[T]) add(row *T) { p.rows = append(p.rows, row) }

func (p *pending[T]) take() []*T {
	rows := p.rows[p.written:]
	p.written = len(p.rows)
	return rows
}

func newCommit(w *writer) *commit {
	return &commit{
		writer: w, ctx: context.Background(),
		runs: map[*models.Run]bool{}, stored: map[*models.Run]filing{}, rollups: map[rollupKey]*models.Rollup{},
	}
}

// include brings a tenant into the commit, with its waiting operations ahead of any new ones.
func (c *commit) include(tenantID int64) *book {
	b := c.writer.books[tenantID]
	if b == nil {
		b = &book{Account: models.Account{TenantID: tenantID, Version: notLoaded}}
		c.writer.books[tenantID] = b
	}
	if b.commit != c {
		b.commit, b.ops = c, c.waiters[tenantID]
		delete(c.waiters, tenantID)
		c.books = append(c.books, b)
	}
	return b
}

func (c *commit) add(o *op) {
	b := c.include(o.tenantID)
	b.ops = append(b.ops, o)
}

func (c *commit) run() error {
	// SQLite has its own busy timeout, and its driver starts a goroutine for each statement that
	// could be cancelled.
	if c.store.Postgres {
		ctx, cancel := context.WithTimeout(c.ctx, commitTimeout)
		defer cancel()
		c.ctx = ctx
	}
	slices.SortFunc(c.books, func(a, b *book) int { return cmp.Compare(a.TenantID, b.TenantID) })
	return c.store.Write.WithContext(c.ctx).Transaction(func(tx *gorm.DB) error {
		c.tx = tx
		if err := c.load(); err != nil {
			return err
		}
		for _, b := range c.books {
			if err := b.applyAll(); err != nil {
				return err
			}
		}
		if err := c.flush(); err != nil {
			return err
		}
		return c.writeExtras()
	})
}

// applyAll lets holds end before anything asks for room.
func (b *book) applyAll() error {
	if err := b.begin(); err != nil {
		return err
	}
	for _, o := range b.ops {
		if run := b.runs[o.run]; run != nil {
			b.commit.stored[run] = filingOf(run)
		}
	}
	for _, asks := range [...]bool{false, true} {
		for _, o := range b.ops {
			if o.asks != asks {
				continue
			}
			if err := b.apply(o); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *book) apply(o *op) error {
	if o.answer = o.ctx.Err(); o.answer != nil && !o.mustLand {
		return nil
	}
	b.op = o
	o.answer = o.apply(b)
	if _, isAnswer := errors.AsType[*models.Error](o.answer); isAnswer || errors.Is(o.answer, errWait) {
		return nil
	}
	return o.answer
}

// db gives the transaction with all that is pending written, so that a query sees it.
func (c *commit) db() *gorm.DB {
	if err := c.flush(); err != nil {
		_ = c.tx.AddError(err) // Every query on the transaction now fails with it.
	}
	return c.tx
}
