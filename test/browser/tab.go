package browser

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/farecap/farecap/test/testkit"
)

// The widths that pages are checked at.
const (
	Desktop = 1440
	Phone   = 390
)

// timeouts only ends a test that hangs.
const timeouts = 20 * time.Second

// Tab is one person's window, with cookies of its own.
type Tab struct {
	t          testing.TB
	ctx        context.Context
	axe        string
	unscripted bool

	mu         sync.Mutex
	status     int
	documents  map[network.RequestID]bool
	complaints []string
}

// Tab opens a window as wide as Desktop, in the light theme.
func (b *Browser) Tab() *Tab {
	b.t.Helper()
	tab := &Tab{t: b.t, axe: b.axe, documents: map[network.RequestID]bool{}}
	ctx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext(), chromedp.WithListener(tab.hear))
	tab.ctx = ctx
	b.t.Cleanup(func() {
		tab.report()
		closeTab()
	})
	testkit.Must(b.t, chromedp.Do(ctx))
	tab.Resize(Desktop)
	return tab
}

// hear collects what the console would show in red. A page that is refused on purpose is not a fault.
func (tab *Tab) hear(event any) {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	switch event := event.(type) {
	case *network.EventResponseReceived:
		if event.Type == network.ResourceTypeDocument {
			tab.status = int(event.Response.Status)
			tab.documents[event.RequestID] = tab.status < http.StatusInternalServerError
		}
	case *log.EventEntryAdded:
		if entry := event.Entry; entry.Level == "error" && !tab.documents[entry.NetworkRequestID] {
			tab.complaints = append(tab.complaints, entry.Text+" "+entry.URL)
		}
	case *runtime.EventExceptionThrown:
		tab.complaints = append(tab.complaints, fmt.Sprint(event.ExceptionDetails.Text, event.ExceptionDetails.Exception))
	case *runtime.EventConsoleAPICalled:
		if event.Type == "error" {
			var parts []string
			for _, argument := range event.Args {
				parts = append(parts, string(argument.Value), argument.Description)
			}
			tab.complaints = append(tab.complaints, strings.Join(parts, " "))
		}
	}
}

func (tab *Tab) report() {
	tab.t.Helper()
	tab.mu.Lock()
	defer tab.mu.Unlock()
	for _, complaint := range tab.complaints {
		tab.t.Errorf("in the browser's console: %s", complaint)
	}
	tab.complaints = nil
}

// Status is that of the latest page.
func (tab *Tab) Status() int {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	return tab.status
}

func run[T any](tab *Tab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(tab.ctx, timeouts)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func must[T any](tab *Tab, action chromedp.Action[T]) T {
	tab.t.Helper()
	result, err := run(tab, action)
	testkit.Must(tab.t, err)
	return result
}

// Resize changes the window's width.
func (tab *Tab) Resize(width int64) {
	const height = 900
	must(tab, chromedp.EmulateViewport(width, height))
}

// Theme sets the system's theme: "light" or "dark".
func (tab *Tab) Theme(theme string) {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}, {Name: "prefers-reduced-motion", Value: "reduce"}}
	_, err := chromedp.Call(tab.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	testkit.Must(tab.t, err)
}

// Zone sets the system's time zone.
func (tab *Tab) Zone(name string) {
	_, err := chromedp.Call(tab.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: name})
	testkit.Must(tab.t, err)
}

// Offline makes every request fail, or lets them through again.
func (tab *Tab) Offline(offline bool) {
	conditions := network.EmulateNetworkConditionsByRuleParams{
		MatchedNetworkConditions: []*network.Conditions{{Offline: offline, DownloadThroughput: -1, UploadThroughput: -1}},
	}
	_, err := chromedp.Call(tab.ctx, network.EmulateNetworkConditionsByRule, conditions)
	testkit.Must(tab.t, err)
}

// IgnoreConsole forgets the console's errors so far, for a test that made requests fail.
func (tab *Tab) IgnoreConsole() {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	tab.complaints = nil
}

// WithoutScripts turns JavaScript off, and with it axe-core.
func (tab *Tab) WithoutScripts() *Tab {
	_, err := chromedp.Call(tab.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	testkit.Must(tab.t, err)
	tab.unscripted = true
	return tab
}

// Screenshot returns the whole page as a PNG.
func (tab *Tab) Screenshot() []byte {
	const lossless = 100
	return must(tab, chromedp.FullScreenshot(lossless))
}
