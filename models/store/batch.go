package store

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"
)

// batch collects the audit rows of the edits that share one transaction.
type batch struct{ audits []Audit }

// within returns a store that reads and writes through a transaction. It has no ledger's log and sends no signals.
func (s *Store) within(tx *gorm.DB) *Store {
	return &Store{Read: tx, Write: tx, Postgres: s.Postgres, Clock: s.Clock, Vault: s.Vault, batch: &batch{}}
}

// ReadTogether gives read a store that shows one moment of the database, for services that don't involve the ledger.
func (s *Store) ReadTogether(ctx context.Context, read func(*Store) error) error {
	return s.SnapshotWithoutLog(ctx, func(tx *gorm.DB) error { return read(s.within(tx)) })
}

// ChangeTogether gives do a store whose edits are all committed, or none if do fails, and returns their audit rows.
// Under DryRun it returns the rows and commits nothing. A Cache on that store is never outdated, so it must
// first be read after the edits that concern it.
func (s *Store) ChangeTogether(ctx context.Context, do func(*Store) error) ([]Audit, error) {
	if err := s.Fold(ctx); err != nil {
		return nil, err
	}
	var generation int64
	var audits []Audit
	err := s.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) (err error) {
		generation, err = raiseGeneration(tx, everyTenant)
		if err != nil {
			return err
		}
		inner := s.within(tx)
		if err = do(inner); err != nil {
			return err
		}
		audits = inner.batch.audits
		if len(audits) == 0 || isDryRun(ctx) {
			return ErrUnchanged
		}
		return tx.CreateInBatches(audits, rowsPerInsert).Error
	})
	if errors.Is(err, ErrUnchanged) {
		return audits, nil
	}
	if err != nil {
		return nil, err
	}
	s.announce(ctx, generation)
	return audits, nil
}

// AwaitOtherNodes waits for as long as other processes take to notice an edit that was just committed.
func AwaitOtherNodes(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(2 * pollEvery):
	}
}
