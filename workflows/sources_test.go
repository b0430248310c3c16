package workflows_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/farecap/farecap/test/testkit"
)

func TestAnUnreadableSourceIsReportedAndKeepsItsLastReading(t *testing.T) {
	for name, outage := range map[string]http.HandlerFunc{
		"503": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"a bot check": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, "<html><h1>Checking your browser before accessing globex.example</h1><p>This may take up to 5 seconds.")
		},
	} {
		t.Run(name, func(t *testing.T) {
			var down atomic.Bool
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if down.Load() {
					outage(w, r)
				} else {
					fmt.Fprint(w, pricing(49, 1))
				}
			}))
			t.Cleanup(server.Close)
			u := newUser(t)
			unreadableAlerts := func() string {
				return u.API(http.MethodGet, acme+"/alerts", "").Text(`items.#(type=="digest.source_unreadable")#.run`)
			}
			u.save(`{"kind":"digest","sources":[{"name":"Pricing","url":%q},{"name":"Notes","text":"No news."}]}`, server.URL)
			u.run()

			down.Store(true)
			first := u.run()
			is(t, first, "status", "finished", "calls", "0", "unread_sources", "1")
			says(t, first.Text("output"), "**Pricing** could not be read", "Only 1 of 2", "!Nothing changed", "!Removed")
			u.run()
			testkit.Equal(t, "alerts of one outage", unreadableAlerts(), fmt.Sprintf("[%q]", first.Text("id")))

			down.Store(false)
			says(t, u.run().Text("output"), "Nothing changed")
			down.Store(true)
			again := u.run()
			says(t, unreadableAlerts(), again.Text("id"))
		})
	}
}

func TestAFeedThatWasEmptyOnceHasNothingNew(t *testing.T) {
	const feed = `<rss><channel><item><title>Audit logs</title><description>They are here.</description></item></channel></rss>`
	u := newUser(t)
	site := newSite(t)
	u.save(`{"kind":"digest","sources":[{"url":%q}]}`, site.URL)
	for _, version := range []struct{ feed, want string }{{feed, "Audit logs"}, {"<rss><channel/></rss>", "Nothing changed"}, {feed, "Nothing changed"}} {
		t.Run(version.feed, func(t *testing.T) {
			site.pages.Store("/", version.feed)
			says(t, u.run().Text("output"), version.want)
		})
	}
}
