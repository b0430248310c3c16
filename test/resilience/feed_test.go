package resilience

import (
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
)

// warehouse copies the feed as the manual says to.
type warehouse struct {
	t      *testing.T
	cursor string
	// charges are by tenant and number. repeats counts the entries that came again.
	charges map[string]budget.Money
	repeats int
}

func newWarehouse(t *testing.T) *warehouse {
	return &warehouse{t: t, charges: map[string]budget.Money{}}
}

// catchUp reads small pages, so that they end within ranges.
func (w *warehouse) catchUp(node *apptest.Process) *warehouse {
	for hasMore := true; hasMore; {
		page := node.API(http.MethodGet, "/entries?limit=7&cursor="+w.cursor, "")
		for _, item := range page.Get("items").Array() {
			key := item.Get("tenant").String() + " " + item.Get("seq").String()
			if _, known := w.charges[key]; known {
				w.repeats++
			}
			w.charges[key] = testkit.USD(item.Get("charge_usd").String())
		}
		w.cursor = page.Text("cursor")
		hasMore = page.Text("next") != ""
	}
	return w
}

func chargesIn(t *testing.T, db *store.Store) map[string]budget.Money {
	var entries []struct {
		Slug   string
		Seq    int64
		Charge budget.Money
	}
	testkit.Must(t, db.Current(t.Context()).Raw("SELECT slug, seq, charge FROM entries JOIN tenants ON tenants.id = tenant_id").Scan(&entries).Error)
	charges := map[string]budget.Money{}
	for _, entry := range entries {
		charges[fmt.Sprint(entry.Slug, " ", entry.Seq)] = entry.Charge
	}
	testkit.Equal(t, "the ledger has entries", len(charges) > 0, true)
	return charges
}

func wantWholeFeed(t *testing.T, db *store.Store, w *warehouse) {
	t.Helper()
	testkit.Equal(t, "the warehouse", w.charges, chargesIn(t, db))
	testkit.Equal(t, "entries that came twice", w.repeats, 0)
}

func TestTheFeedSkipsNothingUnderConcurrentWriters(t *testing.T) {
	t.Parallel()
	var s *site
	nodes := make([]*apptest.Process, 1)
	if testkit.OnPostgres() {
		s, nodes = cluster(t)
	} else {
		s, nodes[0] = start(t, testkit.Database(t))
	}
	const writers, callsEach = 12, 40
	written := make(chan map[string]int, 1)
	go func() {
		written <- atOnce(writers, func(writer int) string {
			for call := range callsEach {
				node := nodes[(writer+call)%len(nodes)]
				tenant := fmt.Sprint("tenant-", call%5)
				var response apptest.Response
				if writer%3 == 0 { // A charge with an id asks about the past, so its commit is written through.
					response, _ = node.As(s.key).Try("POST", "/api/v1/tenants/"+tenant+"/runs/r/charges", fmt.Sprintf(`{"id": "%d-%d", "cost_usd": 0.02}`, writer, call))
				} else {
					response = s.send(node, chat("Hello", false), "Farecap-Tenant", tenant)
				}
				if response.Status != http.StatusOK {
					return response.Body
				}
			}
			return "done"
		})
	}()
	warehouse := newWarehouse(t)
	polls := 0
	for ; len(written) == 0; polls++ {
		warehouse.catchUp(nodes[polls%len(nodes)])
	}
	testkit.Equal(t, "the writers", <-written, map[string]int{"done": writers})
	wantWholeFeed(t, testkit.Open(t, s.data), warehouse.catchUp(nodes[0]))
	t.Logf("%d entries from %d nodes, read in %d polls", len(warehouse.charges), len(nodes), polls)
}

func TestTheFeedAfterARestore(t *testing.T) {
	t.Parallel()
	s, node := start(t, testkit.Database(t))
	charge := func(node *apptest.Process, cost string, times int) {
		for range times {
			node.API("POST", "/tenants/acme/runs/r/charges", `{"cost_usd": `+cost+`}`)
			node.API("GET", "/entries", "") // Each entry gets a range of its own.
		}
	}
	charge(node, "1", 2)
	behind := newWarehouse(t).catchUp(node)
	charge(node, "2", 1)
	file := filepath.Join(t.TempDir(), "backup")
	farecap(t, s.data, "backup", file)
	charge(node, "3", 2)
	ahead := newWarehouse(t).catchUp(node)

	target := testkit.Database(t)
	farecap(t, target, "restore", file)
	restored := apptest.Serve(t, target)
	ahead.catchUp(restored)
	charge(restored, "4", 3)
	db := testkit.Open(t, target)
	wantWholeFeed(t, db, behind.catchUp(restored))
	testkit.Equal(t, "a warehouse that had read beyond the backup", ahead.catchUp(restored).charges, chargesIn(t, db))
	testkit.Equal(t, "the lost entries that were replaced", ahead.repeats, 2)

	for cursor, status := range map[string]int{ahead.cursor: http.StatusConflict, "0.1.1.5": http.StatusConflict, "nonsense": http.StatusUnprocessableEntity} {
		testkit.Equal(t, "the first installation, asked for "+cursor, node.Do("GET", "/api/v1/entries?cursor="+cursor, "").Status, status)
	}
}
