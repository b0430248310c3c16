package store_test

import (
	"path/filepath"
	"testing"

	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/testkit"
)

func TestADatabaseIsBackedUpBeforeItIsMigrated(t *testing.T) {
	data := testkit.Database(t)
	testkit.Must(t, store.WriteFormat(t.Context(), data, 2))
	testkit.Open(t, data)
	testkit.Open(t, data)
	backups, err := filepath.Glob(filepath.Join(data.Dir, "*.backup"))
	if err != nil || len(backups) != 1 {
		t.Fatal("want one backup, got", backups, err)
	}
	target := testkit.Database(t)
	testkit.Must(t, store.Restore(t.Context(), backups[0], target))
	greeting, err := store.Setting[string]("greeting").Get(testkit.Open(t, target).Read)
	testkit.Must(t, err)
	testkit.Equal(t, "the restored setting", greeting, "hello")
}
