package resilience

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/testkit"
)

// A fixture is a folder in fixturesDir. It has a data folder's secret, its other files and a backup in gzip,
// and what they must hold.
const (
	fixturesDir  = "testdata"
	packedSuffix = ".gz"
	backupFile   = "farecap.backup"
	expectedFile = "expected.json"
)

// expected is what a data folder had when it was written: rows by table, and a value by API path.
type expected struct {
	Rows    map[string]int64
	Answers []answer
	Key     string
}

type answer struct{ Path, Field, Value string }

// saveFixture keeps SQLite's write-ahead logs, but not their indexes, which SQLite rebuilds.
func saveFixture(t *testing.T, dir string, crashed store.Config, backup string, want expected) {
	text, err := json.MarshalIndent(want, "", "  ")
	testkit.Must(t, err)
	files := map[string][]byte{
		expectedFile:              text,
		store.SecretFile:          read(t, crashed.Dir, store.SecretFile),
		backupFile + packedSuffix: []byte(packed(t, string(read(t, backup)))),
	}
	for _, name := range []string{store.DatabaseFile, store.DatabaseFile + "-wal", store.LogFile, store.LogFile + "-wal"} {
		files[name+packedSuffix] = []byte(packed(t, string(read(t, crashed.Dir, name))))
	}
	testkit.Must(t, os.Mkdir(dir, 0o755)) // A fixture is never written over.
	for name, contents := range files {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), contents, 0o644))
	}
}

// unpackFixture returns a new data folder with a fixture's files.
func unpackFixture(t *testing.T, dir string) store.Config {
	data := folder(t)
	files, err := os.ReadDir(dir)
	testkit.Must(t, err)
	for _, file := range files {
		contents := read(t, dir, file.Name())
		name, isPacked := strings.CutSuffix(file.Name(), packedSuffix)
		if isPacked {
			unpacker, err := gzip.NewReader(bytes.NewReader(contents))
			testkit.Must(t, err)
			contents, err = io.ReadAll(unpacker)
			testkit.Must(t, err)
		}
		testkit.Must(t, os.WriteFile(filepath.Join(data.Dir, name), contents, 0o600))
	}
	return data
}

func readExpected(t *testing.T, dir string) (want expected) {
	testkit.Must(t, json.Unmarshal(read(t, dir, expectedFile), &want))
	return want
}

func read(t *testing.T, path ...string) []byte {
	contents, err := os.ReadFile(filepath.Join(path...))
	testkit.Must(t, err)
	return contents
}
