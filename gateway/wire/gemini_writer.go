package wire

import "strings"

var geminiStopReasons = [...]string{stopFinished: "STOP", stopForTools: "STOP", stopAtLimit: "MAX_TOKENS", stopFiltered: "SAFETY"}

// writeResponse writes the members of a reply or of one piece of it. Only the last has the reason and the usage.
func (g gemini) writeResponse(w *writer, last bool, parts func()) {
	w.list("candidates", func() {
		w.object(element, func() {
			w.object("content", func() {
				w.text("role", geminiModelRole)
				w.list("parts", parts)
			})
			if last {
				w.text("finishReason", geminiStopReasons[w.stop])
			}
			w.number("index", 0)
		})
	})
	if last && w.usage != nil {
		w.object("usageMetadata", func() { g.writeUsage(w) })
	}
	w.text("modelVersion", w.Model)
	w.text("responseId", w.ID)
}

// writeUsage counts reasoning apart from the answer, as Gemini alone does.
func (gemini) writeUsage(w *writer) {
	reasoning := min(w.reasoningTokens, w.usage.Output)
	w.number("promptTokenCount", w.usage.Input)
	w.number("cachedContentTokenCount", w.usage.CacheRead)
	w.number("candidatesTokenCount", w.usage.Output-reasoning)
	w.number("thoughtsTokenCount", reasoning)
	w.number("totalTokenCount", w.usage.Input+w.usage.Output)
}

// writePart signs the first call as another model's, so that Gemini takes it if the conversation moves there.
func (gemini) writePart(w *writer, b *block, text []byte) {
	w.object(element, func() {
		if b.call == nil {
			w.textBytes("text", text)
			if b.kind == ReasoningEvent {
				w.flag("thought", true)
			}
			return
		}
		w.functionCall(b.call.ID, b.call.Name, b.argumentsObject())
		if b.index == 0 || w.blocks[b.index-1].call == nil {
			w.text(string(geminiSignature), foreignSignature)
		}
	})
}

// separatorEscaper has the characters that JSON needn't escape, and at which Google's SDK for Python ends a line of a stream.
var separatorEscaper = strings.NewReplacer("\u0085", `\u0085`, "\u2028", `\u2028`, "\u2029", `\u2029`)

func (gemini) event(w *writer, members func()) {
	start := len(w.bytes)
	w.event("", members)
	w.bytes = append(w.bytes[:start], separatorEscaper.Replace(string(w.bytes[start:]))...)
}

func (gemini) open(*writer) {}

func (gemini) begin(*writer, *block) {}

func (g gemini) add(w *writer, b *block, piece []byte) {
	if b.call == nil {
		g.event(w, func() { g.writeResponse(w, false, func() { g.writePart(w, b, piece) }) })
	}
}

// end writes nothing. Calls go in the last event, all together: Google's SDKs make a turn of each event, and parallel calls must share one.
func (gemini) end(*writer, *block) {}

func (g gemini) close(w *writer) { g.event(w, func() { g.writeRest(w) }) }

func (g gemini) whole(w *writer) { w.object(element, func() { g.writeRest(w) }) }

// writeRest writes the blocks that have not been streamed, and the reply's end.
func (g gemini) writeRest(w *writer) {
	g.writeResponse(w, true, func() {
		written := false
		for _, b := range w.blocks {
			if !w.streamed || b.call != nil {
				g.writePart(w, b, b.text)
				written = true
			}
		}
		if !written {
			w.raw(element, `{"text":""}`)
		}
	})
}
