package wire

import (
	"bytes"

	"github.com/farecap/farecap/budget"
)

// EventKind says what an Event adds to a reply.
type EventKind uint8

// The kinds. ArgumentsEvents follow the CallEvent that they belong to.
const (
	TextEvent EventKind = iota
	ReasoningEvent
	CallEvent
	ArgumentsEvent
	// RefusalEvent is text in which the model declines. Only Chat and Responses tell it from an answer.
	RefusalEvent
)

// Event is one step of a reply in no protocol. Each protocol's reader makes them, and its writer takes them.
type Event struct {
	Kind EventKind
	// Text is the piece to add. It is valid only until the next event.
	Text []byte
	// Call is the tool call that a CallEvent begins.
	Call *ToolCall
}

// stopReason is why a reply ended.
type stopReason uint8

const (
	stopFinished stopReason = iota
	stopForTools
	stopAtLimit
	stopFiltered
)

// Identity is what a reply says of itself.
type Identity struct {
	ID, Model string
	Created   int64
}

// block is a run of events of one kind: text, a refusal, reasoning, or one tool call.
type block struct {
	kind  EventKind
	index int64
	text  []byte
	call  *ToolCall
}

// replyFormat writes a reply in one protocol. A stream gets open, then begin, add and end for each block, then close.
// An unstreamed reply gets only whole.
type replyFormat interface {
	open(w *writer)
	begin(w *writer, b *block)
	add(w *writer, b *block, piece []byte)
	end(w *writer, b *block)
	close(w *writer)
	whole(w *writer)
}

// writer turns events into a reply in one protocol.
type writer struct {
	builder
	Identity
	format   replyFormat
	streamed bool

	blocks []*block
	// size counts the text of the blocks, calls their tool calls, and sequence the events that Responses has numbered.
	size            int
	calls, sequence int64
	opened          bool
	// blank is white space that waits for text to follow it.
	blank []byte

	// These are set for finish. usage is nil if it is not to be reported.
	stop            stopReason
	usage           *budget.Usage
	reasoningTokens int64
}

func (w *writer) open() {
	if w.streamed && !w.opened {
		w.opened = true
		w.format.open(w)
	}
}

func (w *writer) write(event Event) {
	w.open()
	last := len(w.blocks) - 1
	beginsBlock := event.Kind == CallEvent || event.Kind != ArgumentsEvent && (last < 0 || w.blocks[last].kind != event.Kind)
	if beginsBlock && event.Kind == TextEvent && w.format == Messages {
		event.Text = w.unlessBlank(event.Text)
		if event.Text == nil {
			return
		}
	}
	if beginsBlock {
		w.beginBlock(event)
	}
	if event.Kind == CallEvent {
		return
	}
	current := w.blocks[len(w.blocks)-1]
	current.text = append(current.text, event.Text...)
	w.size += len(event.Text)
	if w.streamed {
		w.format.add(w, current, event.Text)
	}
}

// unlessBlank returns the start of a block of text once that is more than white space. Claude would refuse a blank block when it came back.
func (w *writer) unlessBlank(piece []byte) []byte {
	w.blank = append(w.blank, piece...)
	if len(bytes.TrimSpace(piece)) == 0 {
		return nil
	}
	text := w.blank
	w.blank = nil
	return text
}

func (w *writer) beginBlock(event Event) {
	w.endBlock()
	next := &block{kind: event.Kind, index: int64(len(w.blocks)), call: event.Call}
	w.blocks = append(w.blocks, next)
	if event.Kind == CallEvent {
		w.calls++
	}
	if w.streamed {
		w.format.begin(w, next)
	}
}

func (w *writer) endBlock() {
	if w.streamed && len(w.blocks) > 0 {
		w.format.end(w, w.blocks[len(w.blocks)-1])
	}
}

func (w *writer) finish(ending Ending) {
	switch {
	case ending.Halted:
		w.stop = stopFiltered
	case ending.Cut:
		w.stop = stopAtLimit
	case w.calls > 0:
		w.stop = stopForTools
	}
	if !w.streamed {
		w.format.whole(w)
		return
	}
	w.open()
	w.endBlock()
	w.format.close(w)
}

// joined returns the text of all blocks of a kind.
func (w *writer) joined(kind EventKind) (text []byte) {
	for _, b := range w.blocks {
		if b.kind == kind {
			text = append(text, b.text...)
		}
	}
	return text
}

// openAIUsage writes the usage of Chat or Responses, if there is any.
func (w *writer) openAIUsage(names usageNames) {
	usage := w.usage
	if usage == nil {
		return
	}
	w.object("usage", func() {
		w.number(names.input, usage.Input)
		w.number(names.output, usage.Output)
		w.number("total_tokens", usage.Input+usage.Output)
		w.object(names.inputDetails, func() {
			w.number("cached_tokens", usage.CacheRead)
			w.number("cache_write_tokens", usage.CacheWrite+usage.CacheWrite1h)
		})
		w.object(names.outputDetails, func() { w.number("reasoning_tokens", w.reasoningTokens) })
	})
}
