package wire

import (
	"bytes"
	"slices"
)

// ReasoningKind is the block or field in which a protocol carries reasoning.
type ReasoningKind string

// The kinds. Reasoning of no kind is only shown, and never goes back.
const (
	claudeThinking   ReasoningKind = "thinking"
	claudeRedacted   ReasoningKind = "redacted_thinking"
	responsesItem    ReasoningKind = "reasoning"
	geminiSignature  ReasoningKind = "thoughtSignature"
	chatText         ReasoningKind = "reasoning_content"
	chatDetails      ReasoningKind = "reasoning_details"
	chatExtraContent ReasoningKind = "extra_content"
	// responsesPhase marks its message's text as commentary. A model takes unmarked text for its final answer.
	responsesPhase ReasoningKind = "phase"
)

// Reasoning is what a model thought before it called tools. Providers refuse the calls' results, or answer
// worse, unless it comes back unchanged.
type Reasoning struct {
	// Issuer is the only one to get it back.
	Issuer    string        `json:"issuer"`
	Kind      ReasoningKind `json:"kind"`
	Text      string        `json:"text,omitzero"`
	Signature string        `json:"signature,omitzero"`
	// CallsBefore and AfterText are its place in its message.
	CallsBefore int  `json:"calls_before,omitzero"`
	AfterText   bool `json:"after_text,omitzero"`
}

// WithReasoning returns a copy of an assistant's message with reasoning put back in its places.
func (m Message) WithReasoning(reasoning []Reasoning) Message {
	if len(reasoning) == 0 {
		return m
	}
	parts := make(Parts, 0, len(m.Parts)+len(reasoning))
	calls := 0
	for _, part := range m.Parts {
		for len(reasoning) > 0 && reasoning[0].CallsBefore <= calls && (part.Call != nil || !reasoning[0].AfterText) {
			parts = append(parts, Part{Reasoning: &reasoning[0]})
			reasoning = reasoning[1:]
		}
		if part.Call != nil {
			calls++
		}
		parts = append(parts, part)
	}
	return Message{m.Role, parts}
}

// thought is Reasoning as it is put together from frames.
type thought struct {
	Reasoning
	text, signature []byte
}

// keepsReasoning is false on the path that only passes frames on.
func (r *Reply) keepsReasoning() bool { return r.reading.KeepText || r.writer != nil }

func (r *Reply) beginThought(kind ReasoningKind) *thought {
	begun := &thought{Reasoning: Reasoning{Issuer: r.reading.Issuer, Kind: kind, CallsBefore: len(r.tools.calls), AfterText: r.tools.spoke}}
	r.thoughts = append(r.thoughts, begun)
	return begun
}

// latestThought finds the latest thought of a kind, or begins one.
func (r *Reply) latestThought(kind ReasoningKind) *thought {
	for _, candidate := range slices.Backward(r.thoughts) {
		if candidate.Kind == kind {
			return candidate
		}
	}
	return r.beginThought(kind)
}

// think adds a piece to a thought's text, and shows it to a translated call's client.
func (r *Reply) think(into *thought, piece value) {
	text := piece.bytes()
	into.text = append(into.text, text...)
	r.send(Event{Kind: ReasoningEvent, Text: text})
}

func (t *thought) sign(piece []byte) { t.signature = append(t.signature, piece...) }

// reasoning returns what must come back with the allowed calls. What follows a refused call is signed over it, and so is left out.
func (r *Reply) reasoning() (kept []Reasoning) {
	firstRefused := slices.IndexFunc(r.tools.calls, func(c *call) bool { return c.refused })
	for _, t := range r.thoughts {
		returns := len(t.signature) > 0 || t.Kind == chatText
		if !returns || t.CallsBefore >= len(r.tools.calls) || firstRefused >= 0 && t.CallsBefore > firstRefused {
			continue
		}
		t.Text = string(t.text)
		t.Signature = string(t.signature)
		kept = append(kept, t.Reasoning)
	}
	return kept
}

func (r *Reply) hasOnlyUnsignedReasoning() bool {
	isSigned := func(t *thought) bool { return len(t.signature) > 0 && t.Kind != responsesPhase }
	return len(r.thoughts) > 0 && !slices.ContainsFunc(r.thoughts, isSigned)
}

// ownMark is in the signature or the id of reasoning that we showed a client, and that no provider would accept.
const ownMark = "farecap"

// foreignSignature is the one that Gemini accepts on a call that it did not make, in base64.
const foreignSignature = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="

// refusedReasoning has the words in which each vendor refuses reasoning that another issued.
var refusedReasoning = []string{"`signature` in `thinking`", "`data` in `redacted_thinking`", "invalid_encrypted_content", "thought signature"}

// RefusesReasoning reports whether a provider's error is about the signature of reasoning in the request.
func RefusesReasoning(errorBody []byte) bool {
	errorBody = bytes.ToLower(errorBody)
	return slices.ContainsFunc(refusedReasoning, func(words string) bool { return bytes.Contains(errorBody, []byte(words)) })
}
