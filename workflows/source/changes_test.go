package source_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/workflows/source"
)

// lastChanges reads each version in turn, reporting every change, and returns those of the last.
func lastChanges(t *testing.T, versions ...string) (changes []string) {
	t.Helper()
	var baseline []source.OutlineLine
	for _, version := range versions {
		diff := source.Compare(baseline, parse(t, version))
		baseline = diff.Baseline(func(source.Change) bool { return true })
		changes = nil
		for _, change := range diff.Changes() {
			changes = append(changes, change.Under+": "+change.Old+" > "+change.New)
		}
	}
	return changes
}

func TestChangesOnPricePages(t *testing.T) {
	const (
		streamed = `<html><h1>Plans</h1><h2>Pro</h2><!--$?--><template id="B:0"></template><p>Loading…</p><!--/$--><h2>FAQ</h2><p>Ask us.</p>
			<div hidden id="S:0"><p>Costs %s a month</p></div><script>$RC("B:0","S:0")</script>`
		streamedRow = `<table><tr><th>Plan<th>Price</tr><template id="P:1"></template></table><table hidden><tbody id="S:1"><tr><td>Pro<td>%s</table>`
		table       = `<table><tr><td></td><th>Basic<th>Pro<tr><td>SSO<td>%s<td>Yes</table>`
		cards       = `<h1>Plans</h1><div><div><div>Basic</div><div>$10</div><ul><li>Email%s</ul></div><div>%s<div>Pro</div><div>$49</div><ul>%s<li>API</ul></div></div>`
		headedCards = `<div><h3>Basic</h3><h3>Includes</h3><ul><li>Email%s</ul></div><div><h3>Pro</h3><h3>Includes</h3><ul>%s<li>API</ul></div>`
		plainCards  = `<div class=plan><b>Basic</b><p>Email%s</div><div class=plan><b>Pro</b><p>API%s</div>`
		terms       = `<dl><div><dt>SSO</dt><dd>%s</dd></div><dt>API</dt><dd>%s</dd></dl>`
		grid        = `<div><div>SSO</div><div>%s</div></div><div><div>API</div><div>Yes</div></div>`
		included    = `<svg><title>Included</title><path/></svg>`
	)
	page := fmt.Sprintf
	for name, c := range map[string]struct {
		before, after string
		want          []string
	}{
		"a streamed price": {page(streamed, "$49"), page(streamed, "$59"), []string{"Plans › Pro: Costs $49 a month > Costs $59 a month"}},
		"streamed or not":  {page(streamed, "$49"), `<h1>Plans</h1><h2>Pro</h2><p>Costs $49 a month<h2>FAQ</h2><p>Ask us.`, nil},
		"a streamed row":   {page(streamedRow, "$49"), page(streamedRow, "$59"), []string{": Pro | Price: $49 > Pro | Price: $59"}},
		"a streamed block with no placeholder": {
			`<p>Plans<div hidden id="S:0">Pro $49</div>`, `<p>Plans<div hidden id="S:0">Pro $59</div>`, []string{": Pro $49 > Pro $59"},
		},
		"a closed tab":      {`<div role=tabpanel hidden>Yearly $490</div>`, `<div role=tabpanel hidden>Yearly $590</div>`, []string{": Yearly $490 > Yearly $590"}},
		"a labelled tick":   {page(table, ""), page(table, included), []string{": SSO | Pro: Yes > SSO | Basic: Included | Pro: Yes"}},
		"an unlabelled one": {page(table, `<i class="fa fa-times"></i>`), page(table, `<svg class="lucide-check"/>`), []string{": SSO | Basic: No | Pro: Yes > SSO | Basic: Yes | Pro: Yes"}},
		"a value changes column": {
			`<table><tr><td>SSO<td>Yes<td></table>`, `<table><tr><td>SSO<td><td>Yes</table>`, []string{": SSO | Yes > SSO | – | Yes"},
		},
		"a feature is crossed out": {`<ul><li>` + included + `SSO</ul>`, `<ul><li><svg class="lucide-x"/>SSO</ul>`, []string{": SSO > SSO (not included)"}},
		"a feature changes card": {
			page(cards, "<li>SSO", "", ""), page(cards, "", "", "<li>SSO"), []string{"Plans › Basic: SSO > ", "Plans › Pro:  > SSO"},
		},
		"between cards with like headings": {
			page(headedCards, "<li>SSO", ""), page(headedCards, "", "<li>SSO"), []string{"Includes › Basic: SSO > ", "Includes › Pro:  > SSO"},
		},
		"between cards of plain text": {page(plainCards, "<p>SSO", ""), page(plainCards, "", "<p>SSO"), []string{"Basic: SSO > ", "Pro:  > SSO"}},
		"a badge appears":             {page(cards, "", "", ""), page(cards, "", "<p>Most popular</p>", ""), []string{"Plans:  > Most popular"}},
		"a card is renamed": {
			page(cards, "", "", ""), strings.Replace(page(cards, "", "", ""), "Pro", "Plus", 1), []string{"Plans: Pro $49 > Plus $49"},
		},
		"a definition":      {page(terms, "Yes", "Yes"), page(terms, "No", "Yes"), []string{": SSO: Yes > SSO: No"}},
		"definitions swap":  {page(terms, "Yes", "No"), page(terms, "No", "Yes"), []string{": SSO: Yes\nAPI: No > SSO: No\nAPI: Yes"}},
		"a grid's answer":   {page(grid, "No"), page(grid, included), []string{": SSO No > SSO Included"}},
		"other line breaks": {"<p>Fast and safe", "<p>Fast<br>and safe", nil},
	} {
		t.Run(name, func(t *testing.T) { testkit.Equal(t, "changes", lastChanges(t, c.before, c.after), c.want) })
	}
}

func TestChangesInFeeds(t *testing.T) {
	for name, c := range map[string]struct {
		versions []string
		want     []string
	}{
		"empty once":         {[]string{rss("2|B|b", "1|A|a"), rss(), rss("2|B|b", "1|A|a")}, nil},
		"empty, then news":   {[]string{rss("1|A|a"), rss(), rss("2|B|b", "1|A|a")}, []string{":  > B\nb"}},
		"an old one returns": {[]string{rss("1|A|a"), rss("2|B|b"), rss("3|C|c"), rss("9|A|a", "3|C|c")}, nil},
		"one id for all":     {[]string{rss("x|B|b", "x|A|a"), rss("x|C|c", "x|B|b")}, []string{":  > C\nc"}},
		"one id, like texts": {[]string{rss("x|v2|Fixes", "x|v1|Fixes"), rss("x|v3|Fixes", "x|v2|Fixes")}, []string{":  > v3\nFixes"}},
		"ids by position":    {[]string{rss("1|B|b", "2|A|a"), rss("1|C|c", "2|B|b")}, []string{":  > C\nc"}},
		"new ids, one edit":  {[]string{rss("a|Pro|Costs $49", "b|A|a"), rss("c|Pro|Costs $59", "d|A|a")}, []string{"Pro: Costs $49 > Costs $59"}},
		"one title for all":  {[]string{rss("2|Update|b", "1|Update|a"), rss("3|Update|c", "2|Update|b")}, []string{":  > Update\nc"}},
		"it happens again":   {[]string{rss("1|Outage|Down"), rss("2|Outage|Down", "1|Outage|Down")}, []string{":  > Outage\nDown"}},
		"listed twice":       {[]string{rss("1|A|a"), rss("1|A|a", "1|A|a")}, nil},
	} {
		t.Run(name, func(t *testing.T) { testkit.Equal(t, "changes", lastChanges(t, c.versions...), c.want) })
	}
}

func TestWhatIsReadOfAFeed(t *testing.T) {
	const media = `xmlns:media="http://search.yahoo.com/mrss/"`
	for name, c := range map[string]struct{ feed, want string }{
		"a photo's credit": {
			`<rss ` + media + `><channel><item><title>News</title><media:content url="p.jpg"><media:credit>Photo desk</media:credit></media:content>
			<description>Pro costs $59.</description></item></channel></rss>`, "News / Pro costs $59.",
		},
		"a video": {
			`<feed ` + media + `><entry><title>Demo</title><media:group><media:description>See it run.</media:description></media:group></entry></feed>`,
			"Demo / See it run.",
		},
		"control characters": {rss("2|New|Text", "1|Old|a\x0bb&#11;c&#x1F;d\x00e"), "New / Text / Old / abcde"},
		"JSON Feed": {
			`{"items":[{"id":1,"title":"A","content_html":"<p>One<p>Two"},{"id":"2","content_text":"Use <b> less"}],"version":"https://jsonfeed.org/version/1.1"}`,
			"A / One / Two / Use <b> less",
		},
		"a long preamble": {"<!--" + strings.Repeat("x", 5000) + "-->" + rss("1|A|a"), "A / a"},
	} {
		t.Run(name, func(t *testing.T) { testkit.Equal(t, "lines", texts(parse(t, c.feed)), c.want) })
	}
}

func TestStandInPages(t *testing.T) {
	prices := "<h1>Plans</h1>" + "<p>Basic costs $10 a month, for one person.<p>Pro costs $49 a month, for a team.<p>Ask us about more."
	for name, c := range map[string]struct {
		last, fetched string
		genuine       bool
	}{
		"a bot check":            {prices, "<h1>Checking your browser before accessing globex.example</h1><p>Ray ID: 8f2a", false},
		"at the first reading":   {"", "<h1>globex.example</h1><p>Verifying you are human. This may take a few seconds.", false},
		"maintenance":            {prices, "<h1>Plans</h1><p>We are down for maintenance, and will be back soon.", false},
		"in another language":    {prices, "<p>Einen Moment bitte", false},
		"fewer plans":            {prices, "<p>Pro costs $49.", true},
		"a short page":           {"", "<p>We are hiring.", true},
		"a short page rewritten": {"<p>We are hiring.", "<p>No open roles.", true},
		"a status page's news":   {"<h1>Status</h1><p>Website is up", "<h1>Status</h1><p>Website is up<p>The API is under maintenance until noon", true},
	} {
		t.Run(name, func(t *testing.T) {
			var last []source.OutlineLine
			if c.last != "" {
				last = parse(t, c.last)
			}
			testkit.Equal(t, "genuine", source.CheckGenuine(last, parse(t, c.fetched)) == nil, c.genuine)
		})
	}
}

func TestUnclosedTagsDoNotMultiplyTheTree(t *testing.T) {
	var page strings.Builder
	page.WriteString("<p>")
	for id := range 400 {
		fmt.Fprintf(&page, "<b id=%d>", id)
	}
	page.WriteString(strings.Repeat("<p>x", 5000))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	testkit.Equal(t, "text", texts(parse(t, page.String())), "x")
	runtime.ReadMemStats(&after)
	if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; allocated > 30 {
		t.Errorf("reading %d bytes allocated %d MiB", page.Len(), allocated)
	}
}
