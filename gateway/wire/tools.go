package wire

import (
	"cmp"
	"slices"
)

// maxToolCalls bounds the tool calls of one reply.
const maxToolCalls = 1_000

// Ruling says which of some tool calls are refused. If none is left in the reply, it ends with Notice.
type Ruling struct {
	Refused []bool
	Notice  string
	// Reasons, if any call has one, has each call's. Then Notice is in the reply even if some calls are left.
	Reasons []string
}

// call is a tool call as it is put together from frames.
type call struct {
	id, name, kind string
	arguments      []byte
	// namespace is its tool's, for a translated call.
	namespace string
	// choice and block are its place in the reply.
	choice, block int64
	open, refused bool
	// reason, if set, says why it was refused.
	reason string

	// These are for Chat, whose pieces may not say where one call ends. freeText arguments are not JSON.
	shape         argumentShape
	freeText      bool
	nameParts     []string
	repeatedNames int
}

func (c *call) toolCall() ToolCall {
	return ToolCall{
		ID: c.id, Name: c.name, Arguments: cmp.Or(string(c.arguments), "{}"), Namespace: c.namespace, FreeText: c.freeText,
		Extra: c.extraCalls(), NameParts: c.nameParts,
	}
}

// tools is the part of a Reply that follows its tool calls.
type tools struct {
	calls                 []*call
	open, judged, refused int
	argumentBytes         int
	notice                string
	// explain says that the notice is given even if calls are left. inserted is the block that it was put before, if any.
	explain  bool
	inserted *int64
	// pieces has the call of each entry of Chat's tool_calls, or part of Gemini's, that is yet to be rewritten.
	pieces []*call
	// signature is Gemini's on a refused call, until it passes to an allowed one.
	signature string
	// blocks is how many the reply has begun, and dropped lists those taken out. shift is how far
	// that has moved the events' sequence numbers.
	blocks, shift int64
	dropped       []int64
	// spoke says that the reply has text, and textHeld that some of it is kept back with a call.
	spoke, textHeld bool
}

func (t *tools) begin(c call) *call {
	c.open = true
	t.open++
	t.calls = append(t.calls, &c)
	return &c
}

func (t *tools) extend(c *call, arguments []byte) {
	c.arguments = append(c.arguments, arguments...)
	t.argumentBytes += len(arguments)
}

func (t *tools) close(c *call) {
	if c != nil && c.open {
		c.open = false
		t.open--
	}
}

// callAt finds the latest call in a block.
func (t *tools) callAt(block int64) *call {
	for _, c := range slices.Backward(t.calls) {
		if c.block == block {
			return c
		}
	}
	return nil
}

// dispositionOf holds back a frame of a call, if it is one.
func dispositionOf(c *call) disposition {
	if c == nil {
		return disposition{}
	}
	return disposition{whenJudged, c}
}

func (r *Reply) judge() error {
	waiting := r.tools.calls[r.tools.judged:]
	if len(waiting) == 0 {
		return nil
	}
	r.tools.judged = len(r.tools.calls)
	calls := make([]ToolCall, len(waiting))
	for at, c := range waiting {
		calls[at] = c.toolCall()
	}
	ruling, err := r.reading.Judge(calls)
	if err != nil || !r.reading.Withhold {
		return err
	}
	for at, refused := range ruling.Refused {
		if refused {
			r.tools.refuse(waiting[at])
		}
	}
	for at, reason := range ruling.Reasons {
		waiting[at].reason = reason
	}
	if r.tools.notice == "" {
		r.tools.notice = ruling.Notice
		r.tools.explain = ruling.Reasons != nil
	}
	return nil
}

func (t *tools) refuse(c *call) {
	c.refused = true
	t.refused++
	t.dropped = append(t.dropped, c.block)
}

// noneLeft reports whether a choice of a reply that ended well had tool calls, and all were refused.
func (r *Reply) noneLeft(choice int64) (refused bool) {
	for _, c := range r.tools.calls {
		if c.choice == choice && !c.refused {
			return false
		}
		refused = refused || c.choice == choice
	}
	return refused && !r.Ending.Failed
}

// owesNotice reports whether a choice's text is to say why calls were refused.
func (r *Reply) owesNotice(choice int64) bool {
	return r.noneLeft(choice) || r.tools.explain && !r.Ending.Failed &&
		slices.ContainsFunc(r.tools.calls, func(c *call) bool { return c.choice == choice && c.refused })
}

// sayNotice returns the sentence that takes the place of refused calls.
func (r *Reply) sayNotice() string {
	notice := r.tools.notice
	if r.tools.spoke {
		notice = "\n\n" + notice
	}
	r.text = append(r.text, notice...)
	return notice
}

// noticeBlock returns the notice as the block after those that are left.
func (r *Reply) noticeBlock() *block {
	return &block{kind: TextEvent, index: max(r.tools.blocks-int64(len(r.tools.dropped)), 0), text: []byte(r.sayNotice())}
}

// renumber closes the gaps that dropped blocks leave, which SDKs take for errors.
func (t *tools) renumber(p *patch, index value) {
	if moved := t.placeOf(index.number()); index.exists() && moved != index.number() {
		p.replace(index, digits(moved))
	}
}

// placeOf returns the index that the caller sees for one of the provider's blocks.
func (t *tools) placeOf(block int64) int64 {
	place := block
	for _, dropped := range t.dropped {
		if dropped < block {
			place--
		}
	}
	if t.inserted != nil && *t.inserted <= block {
		place++
	}
	return place
}

// Withheld lists the refused calls, which the provider's own copy of the reply still has.
func (r *Reply) Withheld() []Withheld {
	var withheld []Withheld
	for _, c := range r.tools.calls {
		if c.refused {
			withheld = append(withheld, Withheld{c.kind, c.id, c.reason})
		}
	}
	return withheld
}
