package reports

import (
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"gorm.io/gorm"

	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

const mostPastsKept = 8

// past remembers sums over all tenants for the days before today, which are most of an admin's page
// and hardly ever change.
type past[T any] struct {
	kept *lru.Cache[pastKey, pastRows[T]]
}

type pastKey struct {
	span    models.Span
	variant string
}

type pastRows[T any] struct {
	mark ledger.Mark
	rows []T
}

func newPast[T any]() past[T] {
	kept, _ := lru.New[pastKey, pastRows[T]](mostPastsKept) // It refuses only a size below 1.
	return past[T]{kept}
}

// sum gives read's rows for the span's earlier days and then for today, so a group can come twice.
// variant tells apart the reads that share this memory. One tenant's rows are few, and always read afresh.
func (p past[T]) sum(db *gorm.DB, tenantID int64, span models.Span, now time.Time, variant string, read func(models.Span) ([]T, error)) ([]T, error) {
	key := pastKey{models.Span{Start: span.Start, End: min(span.End, models.At(utcMonths.Day(now).Start))}, variant}
	if tenantID != 0 || key.span.End <= key.span.Start {
		return read(span)
	}
	mark, err := ledger.MarkOf(db, key.span)
	if err != nil {
		return nil, err
	}
	earlier, found := p.kept.Get(key)
	if !found || earlier.mark != mark {
		if earlier.rows, err = read(key.span); err != nil {
			return nil, err
		}
		p.kept.Add(key, pastRows[T]{mark, earlier.rows})
	}
	var today []T
	if key.span.End < span.End {
		today, err = read(models.Span{Start: key.span.End, End: span.End})
	}
	return slices.Concat(earlier.rows, today), err
}
