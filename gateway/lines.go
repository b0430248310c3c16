package gateway

import (
	"context"
	"slices"
	"sync"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// perQuery keeps a statement within any database's limit on parameters.
const perQuery = 500

// budgetLine is a line that was added to a conversation. The caller never saw it, so it is put back
// whenever that history returns: a changed history misses the prompt cache, or is refused.
type budgetLine struct {
	TenantID int64  `gorm:"primaryKey"`
	ID       []byte `gorm:"primaryKey"`
	Line     string
	At       models.Time
}

// lines stores each line twice. One copy is for the history together with the reply that followed,
// as two runs can open alike. The other is the history's latest, for a reply that the client has changed.
type lines struct {
	store *store.Store
	// used says which tenants have any, so that the others' conversations are never hashed.
	used sync.Map
}

// lineIDs gives the ids of a line's two copies. They start alike, so both are on one page of the table.
func lineIDs(history wire.Digest, mark string) (exact, latest []byte) {
	marked := history.With([]byte(mark))
	return slices.Concat(history[:16], marked[:8]), history[:16]
}

func (l *lines) find(ctx context.Context, tenantID int64, in *input) (found []wire.Line, err error) {
	if !in.HasPast() {
		return nil, nil
	}
	if used, err := l.usedBy(ctx, tenantID); !used {
		return nil, err
	}
	past := in.turns()[:len(in.turns())-1]
	var ids [][]byte
	for _, turn := range past {
		exact, latest := lineIDs(turn.History, turn.Mark)
		ids = append(ids, exact, latest)
	}
	stored, err := l.load(ctx, tenantID, ids)
	for at, turn := range past {
		text, known := stored[string(ids[2*at])]
		if !known {
			text, known = stored[string(ids[2*at+1])]
		}
		if known {
			found = append(found, wire.Line{After: turn.Messages, Text: text})
		}
	}
	return found, err
}

func (l *lines) load(ctx context.Context, tenantID int64, ids [][]byte) (map[string]string, error) {
	stored := map[string]string{}
	for some := range slices.Chunk(ids, perQuery) {
		var rows []budgetLine
		if err := l.store.Read.WithContext(ctx).Raw("SELECT id, line FROM budget_lines WHERE tenant_id = ? AND id IN ?", tenantID, some).Scan(&rows).Error; err != nil {
			return nil, err
		}
		for _, row := range rows {
			stored[string(row.ID)] = row.Line
		}
	}
	return stored, nil
}

func (l *lines) usedBy(ctx context.Context, tenantID int64) (used bool, err error) {
	if known, found := l.used.Load(tenantID); found {
		return known.(bool), nil
	}
	err = l.store.Read.WithContext(ctx).Raw("SELECT EXISTS (SELECT 1 FROM budget_lines WHERE tenant_id = ?)", tenantID).Scan(&used).Error
	// On PostgreSQL, another node may store the tenant's first line at any time.
	if err == nil && (used || !l.store.Postgres) {
		l.used.LoadOrStore(tenantID, used)
	}
	return used, err
}

func (a *attempt) linesToKeep() []*budgetLine {
	if a.line == "" {
		return nil
	}
	a.lines.used.Store(a.run.TenantID, true)
	turns := a.candidate.input.turns()
	exact, latest := lineIDs(turns[len(turns)-1].History, a.reply.Mark())
	now := models.At(a.now)
	return []*budgetLine{{a.run.TenantID, exact, a.line, now}, {a.run.TenantID, latest, a.line, now}}
}
