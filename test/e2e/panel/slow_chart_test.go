package panel_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/testkit"
)

func TestALiveUpdateMayComeBeforeTheChartLibrary(t *testing.T) {
	s := newSite(t).withAcme()
	s.call("acme", "r", "demo-small")
	origin, err := url.Parse(s.URL)
	testkit.Must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(origin)
	updated := make(chan struct{})
	markUpdated := sync.OnceFunc(func() { close(updated) })
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/chart.umd.min.js") {
			select {
			case <-updated:
				time.Sleep(200 * time.Millisecond) // For the page to take the update in.
			case <-r.Context().Done():
			}
		}
		proxy.ServeHTTP(w, r)
		if r.URL.Path == "/" && r.Header.Get("Hx-Request") != "" {
			markUpdated()
		}
	}))
	t.Cleanup(slow.Close)

	tab := s.enter(browser.Start(t).Tab(), "")
	tab.Visit(slow.URL)
	tab.Sees("Daily spend")
	tab.Check()
}
