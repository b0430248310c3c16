package reports

import (
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"
	"gorm.io/gorm"

	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

const maxMemos = 12

// memo remembers sums over all tenants until an entry changes them. Days that have ended are most of
// an admin's page and hardly ever change, so they are remembered apart from today.
type memo[T any] struct {
	kept *lru.Cache[memoKey, memoRows[T]]
}

type memoKey struct {
	span    models.Span
	variant string
	closed  bool
}

type memoRows[T any] struct {
	mark int64
	rows []T
}

func newMemo[T any]() memo[T] {
	kept, _ := lru.New[memoKey, memoRows[T]](maxMemos) // It refuses only a size below 1.
	return memo[T]{kept}
}

// sum returns read's rows for the span's earlier days and then for today, so a group can come twice.
// variant tells apart the reads that share this memory. One tenant's rows are few, and always read afresh.
func (m memo[T]) sum(db *gorm.DB, tenantID int64, span models.Span, now models.Time, variant string, read func(models.Span) ([]T, error)) ([]T, error) {
	if tenantID != 0 {
		return read(span)
	}
	marks, err := ledger.ReadMarks(db)
	if err != nil {
		return nil, err
	}
	cut := min(max(ledger.Closed(now), span.Start), span.End)
	earlier, err := m.recall(memoKey{models.Span{Start: span.Start, End: cut}, variant, true}, marks.Backdated, read)
	if err != nil {
		return nil, err
	}
	today, err := m.recall(memoKey{models.Span{Start: cut, End: span.End}, variant, false}, marks.Seq, read)
	return slices.Concat(earlier, today), err
}

func (m memo[T]) recall(key memoKey, mark int64, read func(models.Span) ([]T, error)) ([]T, error) {
	if key.span.Start >= key.span.End {
		return nil, nil
	}
	if known, found := m.kept.Get(key); found && known.mark == mark {
		return known.rows, nil
	}
	rows, err := read(key.span)
	if err == nil {
		m.kept.Add(key, memoRows[T]{mark, rows})
	}
	return rows, err
}
