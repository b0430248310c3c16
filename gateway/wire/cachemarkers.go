package wire

import "slices"

const (
	maxCacheMarkers = 4
	// minCachedBytes is about the shortest prefix that Anthropic caches.
	minCachedBytes = 4096
)

// placeCacheMarkers is for models that cache only what is marked. It keeps the client's own markers. A client
// that set none expects its provider to cache unasked, so it gets them where they pay. Call it after arrange.
func (e *encoder) placeCacheMarkers() {
	e.Tools = slices.Clone(e.Tools)
	var markers []*CacheTime
	note := func(marker *CacheTime) {
		if *marker != "" {
			markers = append(markers, marker)
		}
	}
	for at := range e.Tools {
		note(&e.Tools[at].Cache)
	}
	for at := range e.System {
		note(&e.System[at].Cache)
	}
	for _, message := range e.Messages {
		for at := range message.Parts {
			note(&message.Parts[at].Cache)
		}
	}
	for _, extra := range markers[:max(len(markers)-maxCacheMarkers, 0)] {
		*extra = ""
	}
	if len(markers) > 0 {
		return
	}
	if len(e.System.Text()) >= minCachedBytes {
		e.System.markEnd()
	}
	// The last message's marker writes the cache. The one before the model's turn reads what the previous request
	// wrote, which Anthropic would look for only 20 blocks back. Turning tools off discards that cache.
	for _, fromEnd := range [...]int{1, 3} {
		if at := len(e.Messages) - fromEnd; at >= 0 && e.Continued && !e.ToolsOff {
			e.Messages[at].markEnd()
		}
	}
}

func (parts Parts) markEnd() { parts[len(parts)-1].Cache = CacheBriefly }

func (e *encoder) cacheControl(marker CacheTime) {
	switch marker {
	case CacheBriefly:
		e.raw("cache_control", `{"type":"ephemeral"}`)
	case CacheForHour:
		e.raw("cache_control", `{"type":"ephemeral","ttl":"1h"}`)
	}
}
