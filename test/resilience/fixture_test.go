package resilience

import (
	"compress/gzip"
	"encoding/json"
	"flag"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
)

var fixtureName = flag.String("write-fixture", "", "write the data folder testdata/NAME with this version")

const (
	packedDatabase = store.DatabaseFile + ".gz"
	expectedFile   = "expected.json"
)

// expected is what a data folder had when it was written: rows by table, and a value by API path.
type expected struct {
	Rows    map[string]int64
	Answers []answer
	Key     string
}

type answer struct{ Path, Field, Value string }

func TestEveryReleasesDataFolderOpensWhole(t *testing.T) {
	t.Parallel()
	fixtures, err := filepath.Glob("testdata/*/" + packedDatabase)
	if err != nil || len(fixtures) == 0 {
		t.Fatal("there is no fixture", err)
	}
	for _, fixture := range fixtures {
		data, want := unpackFixture(t, filepath.Dir(fixture))
		testkit.Open(t, data) // Migrates it, as serve would.
		if testkit.OnPostgres() {
			data.URL = testkit.Database(t).URL
			farecap(t, data, "move")
			delete(want.Rows, "nodes")
		}
		farecap(t, data, "verify")
		db := testkit.Open(t, data)
		for table, rows := range want.Rows {
			testkit.Equal(t, "rows of "+table, count(t, db, table), rows)
		}
		node := apptest.Serve(t, data)
		for _, want := range want.Answers {
			testkit.Equal(t, want.Path, node.API("GET", want.Path, "").Text(want.Field), want.Value)
		}
		wantWholeFeed(t, db, newWarehouse(t).catchUp(node))
		s := &site{t: t, key: want.Key}
		wantAnswered(t, s.send(node, `{"model":"demo-small","messages":[{"role":"user","content":"Hello"}]}`))
		farecap(t, data, "verify")
	}
}

func unpackFixture(t *testing.T, dir string) (data store.Config, want expected) {
	data = folder(t)
	testkit.Must(t, os.CopyFS(data.Dir, os.DirFS(dir)))
	file, err := os.Open(filepath.Join(dir, packedDatabase))
	testkit.Must(t, err)
	defer file.Close()
	unpacker, err := gzip.NewReader(file)
	testkit.Must(t, err)
	database, err := io.ReadAll(unpacker)
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(filepath.Join(data.Dir, store.DatabaseFile), database, 0o600))
	testkit.Must(t, json.Unmarshal(read(t, dir, expectedFile), &want))
	return data, want
}

func read(t *testing.T, dir, name string) []byte {
	contents, err := os.ReadFile(filepath.Join(dir, name))
	testkit.Must(t, err)
	return contents
}
