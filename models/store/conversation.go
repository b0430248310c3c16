package store

import (
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
)

// conversationKey is the key of a budget line, a provider's object or kept reasoning.
type conversationKey struct {
	tenantID int64
	id       string
}

func keyOfLine(line *models.BudgetLine) conversationKey {
	return conversationKey{line.TenantID, string(line.ID)}
}

func keyOfObject(object *models.ProviderObject) conversationKey {
	return conversationKey{object.TenantID, object.ID}
}

func keyOfReasoning(reasoning *models.KeptReasoning) conversationKey {
	return conversationKey{reasoning.TenantID, string(reasoning.ID)}
}

type conversationTables struct {
	saveLines     *Statement[*models.BudgetLine]
	saveObjects   *Statement[*models.ProviderObject]
	saveReasoning *Statement[*models.KeptReasoning]
}

func newConversationTables(db *gorm.DB) conversationTables {
	return conversationTables{TableOf[models.BudgetLine](db).Upsert(), TableOf[models.ProviderObject](db).Upsert(), TableOf[models.KeptReasoning](db).Upsert()}
}

func (t conversationTables) save(tx *gorm.DB, rows models.Conversation) error {
	if err := t.saveLines.Exec(tx, lastByKey(rows.Lines, keyOfLine)); err != nil {
		return err
	}
	if err := t.saveReasoning.Exec(tx, lastByKey(rows.Reasoning, keyOfReasoning)); err != nil {
		return err
	}
	return t.saveObjects.Exec(tx, lastByKey(rows.Objects, keyOfObject))
}

// unfoldedConversations lets a conversation's next call find its rows without a fold. On PostgreSQL it stays empty:
// that call may come to another node, so a commit writes those rows straight to their tables.
type unfoldedConversations struct {
	lines     *Unfolded[conversationKey, *models.BudgetLine]
	objects   *Unfolded[conversationKey, *models.ProviderObject]
	reasoning *Unfolded[conversationKey, *models.KeptReasoning]
}

func newUnfoldedConversations(s *Store) unfoldedConversations {
	return unfoldedConversations{
		NewUnfolded[conversationKey, *models.BudgetLine](s), NewUnfolded[conversationKey, *models.ProviderObject](s),
		NewUnfolded[conversationKey, *models.KeptReasoning](s),
	}
}

func (u unfoldedConversations) put(rows models.Conversation) {
	for _, line := range rows.Lines {
		u.lines.Put(keyOfLine(line), line)
	}
	for _, reasoning := range rows.Reasoning {
		u.reasoning.Put(keyOfReasoning(reasoning), reasoning)
	}
	for _, object := range rows.Objects {
		u.objects.Put(keyOfObject(object), object)
	}
}

// BudgetLines returns those of a tenant's lines that have these ids, by id.
func (s *Store) BudgetLines(ctx context.Context, tenantID int64, ids [][]byte) (map[string]*models.BudgetLine, error) {
	return findByID(s.Read.WithContext(ctx), s.conversations.lines, keyOfLine, tenantID, ids)
}

// ProviderObjects returns those of a tenant's objects that have these ids, by id.
func (s *Store) ProviderObjects(ctx context.Context, tenantID int64, ids []string) (map[string]*models.ProviderObject, error) {
	return findByID(s.Read.WithContext(ctx), s.conversations.objects, keyOfObject, tenantID, ids)
}

// KeptReasoning returns those of a tenant's rows of reasoning that have these ids, by id.
func (s *Store) KeptReasoning(ctx context.Context, tenantID int64, ids [][]byte) (map[string]*models.KeptReasoning, error) {
	return findByID(s.Read.WithContext(ctx), s.conversations.reasoning, keyOfReasoning, tenantID, ids)
}

func findByID[ID string | []byte, T any](db *gorm.DB, unfolded *Unfolded[conversationKey, *T], keyOf func(*T) conversationKey,
	tenantID int64, ids []ID) (map[string]*T, error) {
	found := map[string]*T{}
	var missing []ID
	for _, id := range ids {
		if row, known := unfolded.Get(conversationKey{tenantID, string(id)}); known {
			found[string(id)] = row
		} else {
			missing = append(missing, id)
		}
	}
	for some := range slices.Chunk(missing, BatchSize) {
		var rows []*T
		if err := db.Where("tenant_id = ? AND id IN ?", tenantID, some).Find(&rows).Error; err != nil {
			return nil, err
		}
		for _, row := range rows {
			found[keyOf(row).id] = row
		}
	}
	return found, nil
}
