package wire

// ThreadTools is what a Messages thread's tools mean for its calls. The provider keeps them, so a
// request that continues the thread may leave them out.
type ThreadTools struct {
	Offered   bool   `json:"offered,omitzero"`
	Searches  int64  `json:"searches,omitzero"`
	Unbounded string `json:"unbounded,omitzero"`
	// LargestTokens bounds the definition that a reference to one of them stands for.
	LargestTokens int64 `json:"largest_tokens,omitzero"`
}

// OmitsThreadTools reports whether the request continues a thread, and leaves its tools as they were.
func (r *Request) OmitsThreadTools() bool {
	return r.Protocol == Messages && r.Continues != "" && !r.body.get("tools").exists()
}

// ThreadTools describes the tools that the thread has after this request, which was allowed that many searches.
func (r *Request) ThreadTools(searches int64) ThreadTools {
	tools := ThreadTools{Offered: r.OffersTools, Searches: searches, LargestTokens: r.inherited.LargestTokens}
	if r.OffersTools {
		tools.Unbounded = r.Unbounded
	}
	for _, tokens := range r.knownTools() {
		tools.LargestTokens = max(tools.LargestTokens, tokens)
	}
	return tools
}

// InheritTools treats the request as if it had repeated its thread's tools. Nil stands for tools that are not on record.
func (r *Request) InheritTools(tools *ThreadTools) {
	if tools == nil {
		r.OffersTools = true
		r.Opaque = r.Opaque || r.inheritedReferences > 0
		return
	}
	r.inherited = *tools
	r.OffersTools = r.OffersTools || tools.Offered
	r.bound.Searches = max(r.bound.Searches, tools.Searches)
	r.allowance += r.inheritedReferences * tools.LargestTokens
	if tools.Unbounded != "" {
		r.unbounded("%s", tools.Unbounded)
	}
}
