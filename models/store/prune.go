package store

import "context"

// DeleteInBatches deletes a table's rows that meet a condition, a few at a time, because on SQLite
// each statement keeps the ledger waiting.
func DeleteInBatches(ctx context.Context, s *Store, table, condition string, args ...any) error {
	for {
		var ids []int64
		err := s.Read.WithContext(ctx).Table(table).Where(condition, args...).Limit(BatchSize).Pluck("id", &ids).Error
		if err == nil && len(ids) > 0 {
			err = s.Write.WithContext(ctx).Exec("DELETE FROM "+table+" WHERE id IN ?", ids).Error
		}
		if err != nil || len(ids) < BatchSize {
			return err
		}
	}
}
