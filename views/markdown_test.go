package views_test

import (
	"strings"
	"testing"

	"github.com/farecap/farecap/internal/prose"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/views"
)

func TestMarkdownRunsAndLoadsNothing(t *testing.T) {
	for source, want := range map[string]string{
		"<script>alert(1)</script>":                      "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>",
		"![a *chart*](https://example.com/x)":            "<p>a <em>chart</em></p>",
		"[a](javascript:alert(1)) [b](/delete)":          "<p>a b</p>",
		"<javascript:alert(1)>":                          "<p>&lt;javascript:alert(1)&gt;</p>",
		"[a](https://example.com)":                       `<p><a href="https://example.com" rel="nofollow noreferrer">a</a></p>`,
		"# A\n## B":                                      "<h3>A</h3>\n<h4>B</h4>",
		prose.Markdown("- *a* [b](c) _d_ e_f &amp; `g`"): "<p>- *a* [b](c) _d_ e_f &amp;amp; `g`</p>",
	} {
		t.Run(source, func(t *testing.T) {
			var html strings.Builder
			testkit.Must(t, views.Markdown(source).Render(t.Context(), &html))
			testkit.Equal(t, source, strings.TrimSpace(html.String()), want)
		})
	}
}
