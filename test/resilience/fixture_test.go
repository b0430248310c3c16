package resilience

import (
	"maps"
	"path/filepath"
	"testing"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
)

func TestEveryReleasesDataFolderOpensWhole(t *testing.T) {
	t.Parallel()
	forEachFixture(t, store.DatabaseFile, func(t *testing.T, data store.Config, want expected) {
		testkit.Open(t, data) // Migrates it and folds its log, as serve would.
		if testkit.OnPostgres() {
			data.URL = testkit.Database(t).URL
			farecap(t, data, "move")
		}
		farecap(t, data, "verify")
		wantWhole(t, data, want)
	})
}

func TestEveryReleasesBackupRestoresWhole(t *testing.T) {
	t.Parallel()
	forEachFixture(t, backupFile, func(t *testing.T, unpacked store.Config, want expected) {
		data := testkit.Database(t)
		farecap(t, data, "restore", filepath.Join(unpacked.Dir, backupFile))
		want.Rows["settings"]++ // The restore point.
		wantWhole(t, data, want)
	})
}

// forEachFixture runs a subtest on a copy of each fixture that has a certain file.
func forEachFixture(t *testing.T, file string, test func(t *testing.T, data store.Config, want expected)) {
	paths, err := filepath.Glob(filepath.Join(fixturesDir, "*", file+packedSuffix))
	testkit.Must(t, err)
	if len(paths) == 0 {
		t.Fatal("no fixture has", file)
	}
	for _, path := range paths {
		dir := filepath.Dir(path)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			test(t, unpackFixture(t, dir), readExpected(t, dir))
		})
	}
}

// wantWhole counts the rows before any server runs, because a server prunes old ones.
func wantWhole(t *testing.T, data store.Config, want expected) {
	if data.URL != "" {
		want.Rows["nodes"] = 0 // A copy to PostgreSQL leaves them out.
	}
	db := testkit.Open(t, data)
	for table, rows := range want.Rows {
		testkit.Equal(t, "rows of "+table, count(t, db, table), rows)
	}
	charges := chargesIn(t, db)
	wantServed(t, apptest.Serve(t, data), want, charges)
	farecap(t, data, "verify")
}

// wantServed checks a server's answers, that its feed has the stored entries, and that the stored key can spend.
func wantServed(t *testing.T, node *apptest.Process, want expected, charges map[string]budget.Money) {
	for _, answer := range want.Answers {
		testkit.Equal(t, answer.Path, node.API("GET", answer.Path, "").Text(answer.Field), answer.Value)
	}
	feed := newWarehouse(t).catchUp(node)
	// The server adds entries of its own in the background, as it ends the holds that have become too old.
	maps.DeleteFunc(feed.charges, func(entry string, charge budget.Money) bool {
		_, stored := charges[entry]
		return !stored && charge == 0
	})
	testkit.Equal(t, "the feed", feed.charges, charges)
	testkit.Equal(t, "entries that came twice", feed.repeats, 0)

	s := &site{t: t, key: want.Key}
	wantAnswered(t, s.send(node, `{"model":"demo-small","messages":[{"role":"user","content":"Hello"}]}`))
}
