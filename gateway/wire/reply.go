package wire

import (
	"bytes"
	"errors"
	"fmt"
)

// ErrMalformed is a reply that can't be read, or that exceeds one of our limits.
var ErrMalformed = errors.New("the provider's reply could not be read")

// maxHeldBytes bounds the bytes that one reply may keep back.
const maxHeldBytes = 2 * MaxEventBytes

// maxThoughts bounds the blocks of reasoning that are kept of one reply.
const maxThoughts = 10_000

var errTooLongToTranslate = fmt.Errorf("%w: it has over %d MiB to translate", ErrMalformed, maxHeldBytes>>20)

// Reading says how a reply is to be read.
type Reading struct {
	// Judge rules on tool calls, in order. With Withhold, the caller sees none before its ruling.
	Judge    func(calls []ToolCall) (Ruling, error)
	Withhold bool
	// JudgeAtEnd leaves all tool calls for End to judge together, when the reply's usage is known.
	JudgeAtEnd bool
	// KeepText keeps the whole text for Answer, and KeepMark enough of it for Mark.
	KeepText, KeepMark bool
	// Issuer marks the reply's reasoning, which is kept with its text or for a translation.
	Issuer string
	// Translation, if set, has the reply written in another protocol.
	Translation *Translation
}

// Reply reads a provider's answer frame by frame. What the caller may see gathers in Out. The frames
// that say how the reply ended are kept back until End, so that its entry can be stored first.
type Reply struct {
	// Out is ready for the caller. Whoever sends it empties it.
	Out []byte
	// HasOutput says that some of the answer has gone to Out. Keep-alives and the frames that only open a reply are none.
	HasOutput bool

	Meter   Meter
	Ending  Ending
	Objects Objects
	// Failure is the frame in which the provider reported an error, in its own protocol.
	Failure []byte

	reading  Reading
	protocol Protocol
	// streamed is false for a whole reply. hideUsage hides the chunk that the caller didn't ask for.
	streamed, hideUsage bool

	// doc is the latest frame, which has an index only while it is being read, and patch the changes to it.
	doc      document
	patch    patch
	queue    frameQueue
	tools    tools
	text     []byte
	thoughts []*thought
	// inCommentary says that the Responses item which is being read is commentary.
	inCommentary bool

	// writer is nil unless the reply is translated. foreign names something in it that can't be, and declined says that the model refused.
	writer   *writer
	foreign  string
	declined bool
}

// Ending says whether a reply has ended, and how.
type Ending struct {
	// Finished says that the answer has ended, and Cut that it ended early: at the output limit or, if
	// Halted, by the provider's own choice, as with a filter.
	Finished, Cut, Halted bool
	// Failed says that the provider reported an error. After Done there are no more frames.
	Failed, Done bool
}

// Objects are what a reply leaves at the provider.
type Objects struct {
	// ID is the provider's name for the reply, and ObjectIDs its names for the things in it.
	ID        string
	ObjectIDs []string
	// stored says that the provider keeps the reply, and hosted that it may run tools that make objects.
	stored, hosted bool
}

// frameQueue has the frames that are kept back from the caller.
type frameQueue struct {
	held      []heldFrame
	heldBytes int
	// ending says that a frame which ends the reply is among them.
	ending bool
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
	reply := &Reply{
		reading: reading, protocol: r.Protocol, streamed: streamed, hideUsage: streamed && !r.wantsUsage,
		Objects: Objects{stored: r.Stored, hosted: r.Unbounded != "" || r.Searches()},
	}
	if reading.Translation != nil {
		reply.writer = reading.Translation.newWriter(streamed)
	}
	return reply
}

// Read takes one server-sent event, or the whole of an unstreamed reply, which must last until End.
func (r *Reply) Read(raw []byte) error {
	if r.writer != nil {
		return r.translate(raw)
	}
	seen := r.Meter.Seen
	f, err := r.classify(raw)
	isOutput := r.Meter.Seen > seen || f.when == whenJudged
	switch {
	case err != nil:
		return err
	case f.when == never:
		return nil
	case f.when == whenJudged && !r.reading.Withhold:
		f.when = inOrder
	}
	r.queue.ending = r.queue.ending || f.when == atEnd
	if f.when == atOnce || f.when == inOrder && len(r.queue.held) == 0 {
		r.emit(heldFrame{raw, f.call, r.patch, isOutput})
		return nil
	}
	r.queue.heldBytes += len(raw)
	if r.streamed && r.queue.heldBytes > maxHeldBytes {
		return fmt.Errorf("%w: it has over %d MiB of tool calls", ErrMalformed, maxHeldBytes>>20)
	}
	if r.streamed {
		raw = bytes.Clone(raw)
	}
	r.queue.held = append(r.queue.held, heldFrame{raw, f.call, r.patch, isOutput})
	r.patch = nil
	if r.queue.ending || r.tools.open > 0 || r.reading.JudgeAtEnd {
		return nil
	}
	return r.End()
}

func (r *Reply) classify(raw []byte) (disposition, error) {
	data := raw
	r.patch = r.patch[:0]
	if r.streamed {
		switch data = r.dataOf(raw); string(data) {
		case "":
			return disposition{when: atOnce}, nil
		case "[DONE]":
			r.Ending.Done = true
			r.Ending.Finished = true
			r.Meter.Exact = r.Meter.Exact || r.Meter.sawUsage
			return disposition{when: atEnd}, nil
		}
	}
	defer r.doc.giveBack(r.doc.borrowIndex())
	frame, err := r.doc.parse(data)
	if err != nil || !frame.isObject() {
		return disposition{}, fmt.Errorf("%w: it is not a JSON object", ErrMalformed)
	}
	f := r.protocol.read(r, frame)
	if !r.streamed && !r.Ending.Finished && !r.Ending.Failed && r.Meter.Usage.Input == 0 { // AWS answers an unknown path so, with status 200.
		return disposition{}, fmt.Errorf("%w: it has no answer, usage or error", ErrMalformed)
	}
	if !r.streamed || r.Ending.Failed {
		r.Ending.Done = true
		f.when = atEnd
	}
	if r.Ending.Failed {
		r.Failure = bytes.Clone(data)
	}
	if r.Objects.hosted {
		r.madeWithin(frame)
	}
	if len(r.tools.calls) > maxToolCalls || len(r.thoughts) > maxThoughts || r.tools.argumentBytes > maxHeldBytes {
		return disposition{}, fmt.Errorf("%w: it has over %d tool calls, or %d MiB of them", ErrMalformed, maxToolCalls, maxHeldBytes>>20)
	}
	return f, nil
}

// End judges the tool calls that are left, and moves all that was kept back to Out.
func (r *Reply) End() error {
	if r.writer != nil {
		return r.endTranslation()
	}
	if err := r.judge(); err != nil {
		return err
	}
	for _, frame := range r.queue.held {
		r.emit(frame)
	}
	r.queue.held = nil
	r.queue.heldBytes = 0
	return nil
}

// Break ends a reply that broke off. Tool calls that were kept back are dropped, unjudged, and
// the provider's own error, if it sent one, goes to Out.
func (r *Reply) Break() error {
	if r.writer != nil {
		r.breakTranslation()
		return nil
	}
	if r.reading.Withhold {
		for _, c := range r.tools.calls[r.tools.judged:] {
			r.tools.refuse(c)
		}
		r.tools.judged = len(r.tools.calls)
	}
	if r.Ending.Failed && len(r.queue.held) > 0 {
		r.emit(r.queue.held[len(r.queue.held)-1])
	}
	r.queue.held = nil
	return r.judge()
}

// Withholding reports whether frames are being kept back. Many of a translated reply's have nothing to pass on.
func (r *Reply) Withholding() bool { return len(r.queue.held) > 0 || r.writer != nil }

// KeepAlive returns something that tells a caller that its stream lives, and nothing else.
func KeepAlive(protocol Protocol) []byte {
	switch protocol {
	case Messages:
		return []byte("event: ping\ndata: {\"type\":\"ping\"}\n\n")
	case Gemini: // Google's SDKs take a comment for an error.
		return []byte("\n\n")
	}
	return []byte(": ping\n") // With no blank line, which old SDKs would take for an event.
}
