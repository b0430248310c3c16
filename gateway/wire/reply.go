package wire

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/farecap/farecap/budget"
)

// ErrMalformed is a reply that can't be read, or that passes one of our limits.
var ErrMalformed = errors.New("the provider's reply could not be read")

// maxHeldBytes bounds the bytes that one reply may keep back.
const maxHeldBytes = 2 * MaxEventBytes

// Reading says how a reply is to be read.
type Reading struct {
	// Judge rules on tool calls, in order. With Withhold, the caller sees none before its ruling.
	Judge    func(calls []ToolCall) (Ruling, error)
	Withhold bool
	// KeepText keeps the whole text for Answer, and KeepMark enough of it for Mark.
	KeepText, KeepMark bool
}

// Reply reads a provider's answer frame by frame. What the caller may see gathers in Out. The frames
// that say how the reply ended are kept back until End, so that its entry can be stored first.
type Reply struct {
	// Out is ready for the caller. Whoever sends it empties it.
	Out []byte

	// Usage is the latest that was reported, and Exact says that it is final. Passes replace it where
	// the provider ran the model several times. Cost is what the provider itself says that it took.
	Usage  budget.Usage
	Exact  bool
	Passes []Pass
	Cost   *budget.Money
	// Unpriced names a tool that the provider ran, and whose fee can't be told from the reply.
	Unpriced string
	// Tier and Regional say how the call was served, if the provider tells.
	Tier     string
	Regional bool
	// Seen estimates the output so far, in tokens.
	Seen int64
	// HasOutput says that some of the answer has gone to Out. Keep-alives and the frames that only open a reply are none.
	HasOutput bool

	// Finished says that the answer has ended, and Cut that it ended early: at the output limit or, if
	// Halted, by the provider's own choice, as with a filter.
	Finished, Cut, Halted bool
	// Failed says that the provider reported an error. After Done there are no more frames.
	Failed, Done bool

	// ID is the provider's name for the reply, and Made its names for the things in it.
	ID        string
	ObjectIDs []string

	reading  Reading
	protocol Protocol
	// streamed is false for a whole reply. hideUsage hides the chunk that the caller didn't ask for.
	streamed, hideUsage bool
	stored, hosted      bool

	doc       document
	patch     patch
	held      []heldFrame
	heldBytes int
	ending    bool
	sawUsage  bool
	text      []byte
	echo      Echo
	tools
	anthropic anthropicUsage
}

// Pass is one run of a model within a call. Model is empty if it is the call's own.
type Pass struct {
	Model string
	Usage budget.Usage
}

// disposition is when a frame may go to the caller, and the tool call that it belongs to.
type disposition struct {
	when timing
	call *call
}

type timing uint8

const (
	// inOrder frames wait behind any that are kept back, and atOnce frames overtake those.
	inOrder timing = iota
	atOnce
	whenJudged
	atEnd
	never
)

type heldFrame struct {
	raw      []byte
	call     *call
	patch    patch
	isOutput bool
}

// NewReply starts to read the reply to a request. It keeps nothing of the request's body.
func (r *Request) NewReply(streamed bool, reading Reading) *Reply {
	return &Reply{
		reading: reading, protocol: r.Protocol, streamed: streamed, hideUsage: streamed && !r.wantsUsage,
		stored: r.Stored, hosted: r.Unbounded != "" || r.Searches(), doc: document{nodes: make([]node, 0, 32)},
	}
}

// Read takes one server-sent event, or the whole of an unstreamed reply, which must last until End.
func (r *Reply) Read(raw []byte) error {
	seen := r.Seen
	f, err := r.classify(raw)
	isOutput := r.Seen > seen || f.when == whenJudged
	switch {
	case err != nil:
		return err
	case f.when == never:
		return nil
	case f.when == whenJudged && !r.reading.Withhold:
		f.when = inOrder
	}
	r.ending = r.ending || f.when == atEnd
	if f.when == atOnce || f.when == inOrder && len(r.held) == 0 {
		r.emit(heldFrame{raw, f.call, r.patch, isOutput})
		return nil
	}
	r.heldBytes += len(raw)
	if r.streamed && r.heldBytes > maxHeldBytes {
		return fmt.Errorf("%w: it has over %d MiB of tool calls", ErrMalformed, maxHeldBytes>>20)
	}
	if r.streamed {
		raw = bytes.Clone(raw)
	}
	r.held = append(r.held, heldFrame{raw, f.call, r.patch, isOutput})
	r.patch = nil
	if r.ending || r.open > 0 {
		return nil
	}
	return r.End()
}

func (r *Reply) classify(raw []byte) (disposition, error) {
	data := raw
	r.patch = r.patch[:0]
	if r.streamed {
		switch _, data = fields(raw); string(data) {
		case "":
			return disposition{when: atOnce}, nil
		case "[DONE]":
			r.Done = true
			r.Finished = true
			r.Exact = r.Exact || r.sawUsage
			return disposition{when: atEnd}, nil
		}
	}
	frame, err := r.doc.parse(data)
	if err != nil || !frame.isObject() {
		return disposition{}, fmt.Errorf("%w: it is not a JSON object", ErrMalformed)
	}
	f := r.protocol.read(r, frame)
	if !r.streamed || r.Failed {
		r.Done = true
		f.when = atEnd
	}
	if r.hosted {
		r.madeWithin(frame)
	}
	if len(r.calls) > maxToolCalls || r.argumentBytes > maxHeldBytes {
		return disposition{}, fmt.Errorf("%w: it has over %d tool calls, or %d MiB of them", ErrMalformed, maxToolCalls, maxHeldBytes>>20)
	}
	return f, nil
}

// End judges the tool calls that are left, and moves all that was kept back to Out.
func (r *Reply) End() error {
	if err := r.judge(); err != nil {
		return err
	}
	for _, frame := range r.held {
		r.emit(frame)
	}
	r.held = nil
	r.heldBytes = 0
	return nil
}

// Break ends a reply that broke off. Tool calls that were kept back are dropped, unjudged, and
// the provider's own error, if it sent one, goes to Out.
func (r *Reply) Break() error {
	if r.reading.Withhold {
		for _, c := range r.calls[r.judged:] {
			r.refuse(c)
		}
		r.judged = len(r.calls)
	}
	if r.Failed && len(r.held) > 0 {
		r.emit(r.held[len(r.held)-1])
	}
	r.held = nil
	return r.judge()
}

// Withholding reports whether frames are being kept back.
func (r *Reply) Withholding() bool { return len(r.held) > 0 }

// KeepAlive returns something that tells a caller that its stream lives, and nothing else.
func KeepAlive(protocol Protocol) []byte {
	if protocol == Messages {
		return event("ping", "")
	}
	return []byte(": ping\n") // With no blank line, which old SDKs would take for an event.
}

func (r *Reply) emit(frame heldFrame) {
	if frame.call != nil && frame.call.refused {
		r.shift--
		return
	}
	if r.refused > 0 {
		if root, err := r.doc.parse(r.dataOf(frame.raw)); err == nil && !r.protocol.stripRefusedCalls(r, root, &frame.patch) {
			return
		}
	}
	r.HasOutput = r.HasOutput || frame.isOutput
	r.write(frame)
}

func (r *Reply) dataOf(raw []byte) []byte {
	if r.streamed {
		_, raw = fields(raw)
	}
	return raw
}

func (r *Reply) write(frame heldFrame) {
	switch {
	case len(frame.patch) == 0:
		r.Out = append(r.Out, frame.raw...)
	case !r.streamed:
		r.Out = frame.patch.apply(r.Out, frame.raw)
	default:
		name, data := fields(frame.raw)
		if name != nil {
			r.Out = fmt.Appendf(r.Out, "event: %s\n", name)
		}
		r.Out = append(frame.patch.apply(append(r.Out, "data: "...), data), "\n\n"...)
	}
}
