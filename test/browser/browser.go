// Package browser drives Chromium as a person would, by the words on the page. A test that uses it
// fails on any console error, violation of the content security policy, or finding of axe-core.
package browser

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/farecap/farecap/test/testkit"
)

// Browser is one Chromium, which lasts as long as the test.
type Browser struct {
	t   testing.TB
	ctx context.Context
	axe string
}

// Start opens Chromium. Without it or axe-core the test is skipped, but in CI it fails.
// Start the server first, so that the browser closes before it does.
func Start(t testing.TB) *Browser {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	axe, axeErr := os.ReadFile(filepath.Join(filepath.Dir(source), "../../node_modules/axe-core/axe.min.js"))
	path, err := exec.LookPath("chromium")
	if err = errors.Join(err, axeErr); err != nil {
		end := t.Skipf
		if os.Getenv("CI") == "true" {
			end = t.Fatalf
		}
		end("this test needs chromium on PATH, and axe-core from `npm ci`: %v", err)
	}
	// chromedp's defaults turn off background networking, and the sandbox only for root.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(release)
	ctx, closeBrowser := chromedp.NewContext(allocator)
	t.Cleanup(closeBrowser)
	testkit.Must(t, chromedp.Do(ctx))
	return &Browser{t: t, ctx: ctx, axe: string(axe)}
}
