package browser

import (
	"net/http"

	"github.com/chromedp/chromedp"
)

// Check fails the test for console errors so far, a page wider than its window, or what axe-core finds.
func (tab *Tab) Check() {
	tab.t.Helper()
	tab.audit()
	tab.glance()
}

// arrive checks a new page. axe-core takes most of a test's time, so it sees only a refusal unasked.
func (tab *Tab) arrive() {
	tab.t.Helper()
	if tab.Status() >= http.StatusBadRequest {
		tab.audit()
	}
	tab.glance()
}

func (tab *Tab) glance() {
	tab.t.Helper()
	if beyond := must(tab, ask[int]("overflow")); beyond > 0 {
		tab.t.Errorf("%s is %d pixels wider than the window", tab.URL(), beyond)
	}
	tab.report()
}

func (tab *Tab) audit() {
	tab.t.Helper()
	if tab.unscripted {
		return
	}
	if !must(tab, chromedp.Evaluate[bool](`"axe" in window`)) {
		must(tab, chromedp.Evaluate[chromedp.Void](tab.axe))
	}
	for _, violation := range must(tab, ask[[]string]("audit")) {
		tab.t.Errorf("axe-core, on %s: %s", tab.URL(), violation)
	}
}
