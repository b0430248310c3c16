package catalog

import (
	"testing"

	"github.com/farecap/farecap/test/testkit"
)

func TestALongestAnswerIsKnownOnlyForAListedGeneration(t *testing.T) {
	for id, want := range map[string]int64{
		"claude-haiku-4-5": 64_000, "claude-haiku-5-5": 128_000, "claude-sonnet-4": 64_000, "claude-sonnet-4.6": 128_000,
		"claude-3.7-sonnet": 64_000, "claude-opus-4-1": 32_000, "claude-opus-4.8": 128_000, "gemini-4-argon": 65_535,
		"gpt-4-1106-preview": 4096, "gpt-4.1-mini": 32_768, "ft:gpt-3.5-turbo-": 4096, "ft:gpt-4o-mini": 16_384,
		"claude-opus-6": 0, "gpt-7": 0, "gemini-2.5-flash-image": 0, "gpt-4o-realtime-preview": 0,
	} {
		t.Run(id, func(t *testing.T) {
			testkit.Equal(t, id, maxOutputOf(id, id), want)
		})
	}
}
