package browser

import (
	_ "embed"
	"fmt"
	"strings"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/go-json-experiment/json"

	"github.com/farecap/farecap/test/testkit"
)

//go:embed page.js
var helpers string

// ask calls one of page.js's functions.
func ask[T any](function string, arguments ...string) chromedp.Action[T] {
	list, _ := json.Marshal(arguments) // Strings always marshal.
	return chromedp.Evaluate[T](fmt.Sprintf("%s.%s(...%s)", strings.TrimSpace(helpers), function, list), chromedp.EvalAwaitPromise)
}

// Visit opens an address and checks the page.
func (tab *Tab) Visit(url string) {
	tab.t.Helper()
	tab.navigate(func() { must(tab, chromedp.Navigate(url)) })
}

// Reload loads the page again as its button would, which sends a form again if that is how it came.
func (tab *Tab) Reload() {
	tab.t.Helper()
	tab.navigate(func() { must(tab, chromedp.Reload()) })
}

// Click presses the button, link or switch with those words, where that stays on the page.
func (tab *Tab) Click(words string) {
	tab.t.Helper()
	centre := must(tab, ask[[2]float64]("centre", words))
	must(tab, chromedp.MouseClickXY(centre[0], centre[1]))
}

// Follow is Click where that leads to another page, which it checks.
func (tab *Tab) Follow(words string) {
	tab.t.Helper()
	tab.navigate(func() { tab.Click(words) })
}

// Keys presses keys, such as kb.Tab.
func (tab *Tab) Keys(keys string) { must(tab, chromedp.KeyEvent(keys)) }

// Enter presses that key where it leads to another page, which it checks.
func (tab *Tab) Enter() {
	tab.t.Helper()
	tab.navigate(func() { tab.Keys(kb.Enter) })
}

func (tab *Tab) navigate(act func()) {
	tab.t.Helper()
	must(tab, ask[chromedp.Void]("leave"))
	act()
	tab.until("the next page has loaded", func() bool {
		arrived, _ := run(tab, ask[bool]("arrived")) // It fails while there is no page to ask.
		return arrived
	})
	tab.arrive()
}

// Fill types over what is in the field with that label.
func (tab *Tab) Fill(label, text string) {
	tab.t.Helper()
	must(tab, ask[chromedp.Void]("select", label))
	tab.Keys(kb.Delete)
	_, err := chromedp.Call(tab.ctx, input.InsertText, input.InsertTextParams{Text: text})
	testkit.Must(tab.t, err)
}

// Choose picks an option, by its value, in the list with that label.
func (tab *Tab) Choose(label, value string) {
	tab.t.Helper()
	must(tab, ask[chromedp.Void]("choose", label, value))
}

// Value returns what is in the field with that label.
func (tab *Tab) Value(label string) string {
	tab.t.Helper()
	return must(tab, ask[string]("value", label))
}

// Text returns the visible text of all that a CSS selector finds, with its spaces collapsed.
func (tab *Tab) Text(selector string) string {
	tab.t.Helper()
	return must(tab, ask[string]("text", selector))
}

// URL is the page's address.
func (tab *Tab) URL() string { return must(tab, chromedp.Location()) }

// Sees waits until the page shows some words.
func (tab *Tab) Sees(words string) {
	tab.t.Helper()
	tab.until("the page shows "+words, func() bool {
		text, _ := run(tab, ask[string]("text", "body"))
		return strings.Contains(text, words)
	})
}

func (tab *Tab) until(what string, holds func() bool) {
	tab.t.Helper()
	for deadline := time.Now().Add(timeouts); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			tab.t.Fatalf("gave up waiting until %s. %s shows: %s", what, tab.URL(), tab.Text("main"))
		}
	}
}
