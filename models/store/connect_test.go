package store_test

import (
	"net/url"
	"testing"

	"github.com/farecap/farecap/test/testkit"
)

func TestWritesAreSyncedWhateverTheDatabaseDefaultsTo(t *testing.T) {
	config := testkit.Database(t)
	want := map[string]string{"PRAGMA synchronous": "2", "PRAGMA journal_mode": "wal", "PRAGMA fullfsync": "1"}
	if config.URL != "" {
		config.URL += "&" + url.Values{"synchronous_commit": {"off"}, "default_transaction_isolation": {"serializable"}}.Encode()
		want = map[string]string{"SHOW synchronous_commit": "on", "SHOW transaction_isolation": "read committed"}
	}
	s := testkit.Open(t, config)
	for query, value := range want {
		var got string
		testkit.Must(t, s.Write.Raw(query).Row().Scan(&got))
		testkit.Equal(t, query, got, value)
	}
}
