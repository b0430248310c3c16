package catalog

import (
	"regexp"
	"strings"
)

// maxOutputs has models' longest answers, which the catalogue lacks. The first prefix of a catalogue id
// that matches wins. Each names a generation, so that a later one is unknown rather than guessed at.
var maxOutputs = []struct {
	prefix string
	tokens int64
}{
	{"gpt-3.5", 4096}, {"gpt-4-", 4096}, {"gpt-4o-2024-05-13", 4096},
	{"gpt-4o", 16_384}, {"chatgpt-4o", 16_384}, {"gpt-audio", 16_384}, {"gpt-4.5", 16_384},
	{"gpt-4.1", 32_768}, {"gpt-4", 8192}, {"gpt-5-pro", 272_000}, {"gpt-5", 128_000}, {"gpt-6", 128_000},
	{"o1-mini", 65_536}, {"o1-preview", 32_768}, {"o1", 100_000}, {"o3", 100_000}, {"o4", 100_000}, {"codex-mini", 100_000},

	{"claude-3-5", 8192}, {"claude-3-7", 64_000}, {"claude-3", 4096},
	{"claude-opus-4-5", 64_000}, {"claude-opus-4-6", 128_000}, {"claude-opus-4-7", 128_000}, {"claude-opus-4-8", 128_000},
	{"claude-opus-4-0", 32_000}, {"claude-opus-4-1", 32_000},
	{"claude-sonnet-4-6", 128_000}, {"claude-sonnet-4", 64_000}, {"claude-haiku-4", 64_000},
	{"claude-haiku-5", 128_000}, {"claude-sonnet-5", 128_000}, {"claude-opus-5", 128_000}, {"claude-fable-5", 128_000},

	{"gemini-2.0", 8192}, {"gemini-2.5", 65_535}, {"gemini-3", 65_535}, {"gemini-4", 65_535},
}

// chatOutput is the longest answer of ChatGPT's own models, which the catalogue lists as aliases of the API's.
const chatOutput = 16_384

// specialist matches the models for pictures and speech, whose limits are not their family's.
var specialist = regexp.MustCompile(`-(image|tts|live|realtime|transcribe)\b`)

// maxOutputOf takes a catalogue id and the name that led to it. It returns 0 for a model that is not in the table.
func maxOutputOf(id, name string) int64 {
	switch id = makersNameIn(strings.TrimPrefix(id, "ft:")); {
	case specialist.MatchString(id):
		return 0
	case strings.HasPrefix(id, "gpt-5") && strings.Contains(name, "-chat"):
		return chatOutput
	case strings.HasPrefix(id, "claude-"):
		id = strings.ReplaceAll(id, ".", "-") // Resellers write claude-opus-4.7.
	}
	for _, family := range maxOutputs {
		if strings.HasPrefix(id, family.prefix) {
			return family.tokens
		}
	}
	return 0
}
