package store_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/testkit"
)

func TestTheLogShrinksThoughReadsAlwaysOverlap(t *testing.T) {
	data := store.Config{Dir: t.TempDir()}
	s := testkit.Open(t, data)
	written := 0
	size := func() int64 {
		log, err := os.Stat(filepath.Join(data.Dir, store.DatabaseFile+"-wal"))
		testkit.Must(t, err)
		return log.Size()
	}
	beginRead := func() *gorm.DB {
		tx := s.Read.Begin()
		_, err := store.Setting[string]("other").Get(tx)
		testkit.Must(t, err)
		return tx
	}
	read := beginRead()
	for ; size() < 40<<20 && written < 100; written++ {
		testkit.Must(t, store.Setting[string]("filler").Set(s.Write, strings.Repeat("x", 1<<20+written)))
	}
	testkit.Eventually(t, "the log has shrunk", func() bool {
		next := beginRead()
		testkit.Must(t, read.Rollback().Error)
		read = next
		return size() < 16<<20
	})
	testkit.Must(t, read.Rollback().Error)
}
