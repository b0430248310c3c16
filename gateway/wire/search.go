package wire

import "strings"

const (
	// defaultSearches is how many searches a request wants if it names no limit, and maxSearches the most that it gets.
	defaultSearches = 10
	maxSearches     = 100
)

// isWebSearch reports whether a tool is the vendor's hosted web search, in any of its dated versions.
func isWebSearch(tool value) bool { return strings.HasPrefix(tool.get("type").text(), "web_search") }

// scanWebSearch reads a web search tool, whose limit on searches is a field of an object.
func (r *Request) scanWebSearch(limits value, key string) {
	if r.searchLimits.exists() && r.searchLimits != limits {
		r.unbounded("it offers web search twice, and each has its own limit on searches")
	}
	r.searchLimits = limits
	r.searchLimitKey = key
	r.allowance += typedToolTokens
	r.bound.Searches = defaultSearches
	if asked, given := r.count(limits, key, 1); given {
		r.bound.Searches = min(asked, maxSearches)
	}
}

// Searches reports whether the request lets the provider search the web.
func (r *Request) Searches() bool { return r.bound.Searches > 0 }

// limitSearches writes the number of searches that was held.
func (r *Request) limitSearches(e *Edit, p *patch) {
	if e.Searches > 0 {
		p.set(r.searchLimits, r.searchLimitKey, digits(e.Searches))
	}
}
