package wire

import (
	"cmp"
	"crypto/rand"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Translation says how a reply is to be written for a client of another protocol. Text and reasoning pass as they
// come. Tool calls follow at the end, whole, so that the client gets exactly what was judged.
type Translation struct {
	// For is the client's request, and Tools those that it offers.
	For   *Request
	Tools []Tool
	// HideReasoning leaves out the reasoning that a provider shows unasked.
	HideReasoning bool
	// WantsJSON says that the client asked for structured output.
	WantsJSON bool
	Identity
}

// NewReplyID returns an id for a translated reply. It marks the reply's items as ours when they come back.
func NewReplyID() string { return ownMark + rand.Text() }

func (t *Translation) newWriter(streamed bool) *writer {
	// Anthropic's SDKs fail on a reply without usage, so until the provider tells, it is 0.
	return &writer{Identity: t.Identity, format: t.For.Protocol.(Dialogue), streamed: streamed, usage: &budget.Usage{}}
}

// send passes an event to a translated call's client. It does nothing for any other.
func (r *Reply) send(event Event) {
	if r.writer == nil || event.Kind != CallEvent && len(event.Text) == 0 {
		return
	}
	if event.Kind == ReasoningEvent && r.reading.Translation.HideReasoning {
		return
	}
	r.withWriter(func(w *writer) { w.write(event) })
	r.HasOutput = r.streamed
}

func (r *Reply) withWriter(write func(w *writer)) {
	r.writer.bytes = r.Out
	write(r.writer)
	r.Out = r.writer.bytes
}

// noEquivalent notes content or an ending that only the provider's own protocol has.
func (r *Reply) noEquivalent(what string) {
	if r.writer != nil {
		r.foreign = cmp.Or(r.foreign, what)
	}
}

// Untranslatable returns an error if the reply had something that the client's protocol can't carry.
func (r *Reply) Untranslatable() error {
	if r.foreign == "" || r.Ending.Failed {
		return nil
	}
	return models.Note{Kind: models.NoteUntranslatable, Subject: quotedName(r.foreign)}.AsError(models.ProviderUnreachable, "")
}

// translate takes one frame. Its events have gone to the writer by the time that it is classified.
func (r *Reply) translate(raw []byte) error {
	if _, err := r.classify(raw); err != nil {
		return err
	}
	if r.writer.size+len(r.writer.blank) > maxHeldBytes {
		return errTooLongToTranslate
	}
	if !r.Ending.Failed && r.doc.text != nil {
		r.withWriter((*writer).open)
	}
	return nil
}

// nameCallsForClient gives the calls the names that the client and its policy know, and ids that no other call has.
func (r *Reply) nameCallsForClient() {
	if len(r.tools.calls) == 0 {
		return
	}
	names := newToolNames(r.reading.Translation.Tools)
	taken := map[string]bool{}
	// Reasoning is kept under a call's id, which some servers repeat. Those that sign it draw ids at random, and need their own back.
	needsOwnIDs := r.hasOnlyUnsignedReasoning()
	for at, c := range r.tools.calls {
		if needsOwnIDs || taken[c.id] || !isPlainID(c.id) || len(c.id) < minUniqueIDLength {
			c.id = derivedID(r.writer.ID+strconv.Itoa(at), false)
		}
		taken[c.id] = true
		tool, known := names[c.name]
		if !known {
			continue
		}
		c.name = tool.Name
		c.namespace = tool.Namespace
		c.freeText = tool.FreeText
		if text := gjson.GetBytes(c.arguments, freeTextKey); tool.FreeText && text.Type == gjson.String {
			c.arguments = []byte(text.Str)
		}
	}
}

// minUniqueIDLength tells the ids that servers draw at random from those that they count, such as call_0.
const minUniqueIDLength = 8

// endTranslation judges the calls, and writes the rest of the reply.
func (r *Reply) endTranslation() error {
	// The output limit came within the last call, even if its provider has closed the arguments.
	if r.Ending.Cut && r.CallsTools() {
		r.tools.calls = r.tools.calls[:len(r.tools.calls)-1]
	}
	r.nameCallsForClient()
	if err := r.judge(); err != nil {
		return err
	}
	if r.owesNotice(0) {
		r.send(Event{Kind: TextEvent, Text: []byte(r.sayNotice())})
	}
	client := r.reading.Translation.For
	for _, c := range r.tools.calls {
		if c.refused {
			continue
		}
		call := c.toolCall()
		if client.Protocol == Messages {
			call.Arguments = call.argumentsObject()
		}
		r.send(Event{Kind: CallEvent, Call: &call})
		r.send(Event{Kind: ArgumentsEvent, Text: []byte(call.Arguments)})
	}
	r.withWriter(func(w *writer) {
		w.usage = &r.Meter.Usage
		w.reasoningTokens = r.Meter.ReasoningTokens
		if !client.WantsUsage() {
			w.usage = nil
		}
		w.finish(Ending{Cut: r.Ending.Cut, Halted: r.Ending.Halted || r.declined})
	})
	return nil
}

// breakTranslation drops the calls, which the client has not seen, and writes the provider's error if there was one.
func (r *Reply) breakTranslation() {
	for _, c := range r.tools.calls {
		r.tools.refuse(c)
	}
	if !r.Ending.Failed {
		return
	}
	client := r.reading.Translation.For.Protocol
	fault := providerError(client.Endpoint().Family, 0, r.Failure)
	if r.streamed {
		r.Out = append(r.Out, fault.event(client)...)
	} else {
		r.Out = append(r.Out, fault.body(client.Endpoint().Family)...)
	}
}

// WantsUsage reports whether a provider would put usage in its reply to the request.
func (r *Request) WantsUsage() bool { return r.wantsUsage || !r.Stream || r.Protocol != Chat }
