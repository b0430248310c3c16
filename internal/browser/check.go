package browser

import (
	"sync"

	"github.com/chromedp/chromedp"
)

// audited has the shapes of the pages that axe-core has seen, as it takes most of a test's time.
var audited sync.Map

// Check fails the test for console errors so far, a page wider than its window, or what axe-core finds.
func (tab *Tab) Check() {
	tab.t.Helper()
	if beyond := must(tab, ask[int]("overflow")); beyond > 0 {
		tab.t.Errorf("%s is %d pixels wider than the window", tab.URL(), beyond)
	}
	if !tab.unscripted {
		tab.audit()
	}
	tab.report()
}

func (tab *Tab) audit() {
	tab.t.Helper()
	if _, seen := audited.LoadOrStore(must(tab, ask[string]("shape")), true); seen {
		return
	}
	if !must(tab, chromedp.Evaluate[bool](`"axe" in window`)) {
		must(tab, chromedp.Evaluate[chromedp.Void](tab.axe))
	}
	for _, violation := range must(tab, ask[[]string]("audit")) {
		tab.t.Errorf("axe-core, on %s: %s", tab.URL(), violation)
	}
}
