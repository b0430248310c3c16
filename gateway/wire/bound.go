package wire

import (
	"fmt"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Tokens that a request's bytes say nothing of.
const (
	// typedToolTokens covers the hidden prompt of a tool that the vendor defines and the client runs.
	typedToolTokens = 8_000
	citationTokens  = 1_000
)

// Input bounds the tokens of all that the request holds, but for its Images, the provider's hidden prompt,
// what it recalls and what is Opaque. No tokenizer makes more than one token of a byte.
func (r *Request) Input() int64 { return r.TextBytes() + r.allowance }

// TextBytes is the size of the request without its media.
func (r *Request) TextBytes() int64 { return int64(len(r.doc.text)) - r.media }

// Bound is the most that the request can use, given a bound on its input.
func (r *Request) Bound(input int64) budget.Bound {
	bound := r.bound
	bound.Input = input
	if r.Unbounded != "" { // Its searches are left as they are, since they may share their limit with other tools.
		bound.Searches = 0
	}
	return bound
}

// UsesPromptCache reports whether the provider would look for the request's start in its prompt cache.
func (r *Request) UsesPromptCache() bool { return r.bound.CacheWrite }

// compactsAt notes that the provider writes a summary first once the input has that many tokens.
func (r *Request) compactsAt(tokens int64) {
	if tokens = max(tokens, 1); r.bound.CompactAt == 0 || tokens < r.bound.CompactAt {
		r.bound.CompactAt = tokens
	}
}

// Countable reports whether a count of the request could bound its input.
func (r *Request) Countable() bool { return !r.contentMayChange && r.bound.Choices > 0 }

// FromCount turns a counting endpoint's figure, which is an estimate, into a bound.
func FromCount(counted int64) int64 {
	const marginShare, marginTokens = 32, 32
	return counted + counted/marginShare + marginTokens
}

func (r *Request) unbounded(format string, args ...any) {
	if r.Unbounded == "" {
		r.Unbounded = fmt.Sprintf(format, args...)
	}
}

func (r *Request) unknown(what string, kind []byte) {
	r.unbounded("the %s type %q has no known bound", what, models.Storable(string(kind), 64))
}

func (r *Request) hostedTool(kind []byte, tool value) {
	r.unbounded("the tool %q runs at the provider, which can read the whole context again at each use", models.Storable(string(kind), 64))
	r.referWithin(tool)
}

// unboundedBy marks a request that has any of these fields.
func (r *Request) unboundedBy(body value, why string, keys ...string) {
	for _, key := range keys {
		if v := body.get(key); v.exists() && (!v.isList() || v.hasChildren()) {
			r.unbounded("%s %s", key, why)
		}
	}
}

// opaque counts a file, a sound or a video, whose source is its data if that is in the request.
func (r *Request) opaque(source value) {
	r.Opaque = true
	r.media += int64(len(source.raw()))
}

// scanCaching notes the more expensive rates that a part's cache markers can bring.
func (r *Request) scanCaching(part value) {
	if control := part.get("cache_control"); control.exists() {
		r.bound.CacheWrite = true
		r.bound.CacheWrite1h = r.bound.CacheWrite1h || control.get("ttl").is("1h")
	}
	r.scanCacheTime(part.get("prompt_cache_breakpoint"))
}

func (r *Request) scanCachingWithin(v value) {
	for child := range v.children() {
		r.scanCaching(child)
		r.scanCachingWithin(child)
	}
}

func (r *Request) scanCacheTime(options value) {
	if options.get("ttl").is("12h") {
		r.unbounded("a prompt cache time of 12h has no listed price")
	}
}
