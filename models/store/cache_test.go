package store_test

import (
	"context"
	"testing"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/testkit"
)

func TestAnEditToOneTenantLeavesTheOthersCached(t *testing.T) {
	config := testkit.Database(t)
	editor := testkit.Open(t, config)
	other := testkit.Open(t, config)
	var loaded []int64
	cache := store.NewTenantCache(other, func(_ context.Context, tenantID int64) (int64, error) {
		loaded = append(loaded, tenantID)
		return tenantID, nil
	}, func(tenantID int64) int64 { return tenantID })
	loadsAfterEdit := func(tenantID int64) []int64 {
		edit := store.Edit{Action: "test", TenantID: tenantID, Refresh: true}
		testkit.Must(t, editor.Change(t.Context(), models.Farecap, edit, func(*gorm.DB) error { return nil }))
		var generation int64
		testkit.Must(t, other.Read.Raw(store.SelectGeneration).Scan(&generation).Error)
		other.NoteGeneration(t.Context(), generation)
		loaded = nil
		for key := range int64(3) {
			_, err := cache.Get(t.Context(), key)
			testkit.Must(t, err)
		}
		return loaded
	}
	testkit.Equal(t, "at first", loadsAfterEdit(0), []int64{0, 1, 2})
	testkit.Equal(t, "after an edit to one tenant", loadsAfterEdit(2), []int64{2})
	testkit.Equal(t, "after an edit to a tenant that is not cached", loadsAfterEdit(7), nil)
	testkit.Equal(t, "after an edit that names no tenant", loadsAfterEdit(0), []int64{0, 1, 2})
}
