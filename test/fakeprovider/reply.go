package fakeprovider

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
)

// Reply is how the provider answers one call, in whichever protocol and form it was asked.
type Reply struct {
	Text string
	// Calls that have no ID get one.
	Calls []wire.ToolCall
	// Blocks open the content of a strict provider's Messages reply, as raw JSON.
	Blocks []string
	// Cut ends the answer at the output limit.
	Cut bool
	// ID is the reply's own, in place of a new one.
	ID string
	// Usage is reported in place of the provider's own count, and NoUsage reports none.
	Usage   *budget.Usage
	NoUsage bool

	// Status, if set, fails the call with Text as the message.
	Status int
	// Raw is sent in place of the reply: as events if it starts with a field of one, else as JSON.
	Raw    string
	Header http.Header

	// Delay passes first. Then, after PauseAfter events of a stream or before a whole reply, the
	// provider waits for Until to close, and with Drop hangs up.
	Delay      time.Duration
	PauseAfter int
	Until      <-chan struct{}
	Drop       bool
}

func (reply Reply) send(w http.ResponseWriter, r *http.Request, call Call) {
	select {
	case <-time.After(reply.Delay):
	case <-r.Context().Done():
	}
	for name, values := range reply.Header {
		w.Header()[name] = values
	}
	if reply.Status != 0 && reply.Raw == "" {
		reply.pause(r)
		fail(w, reply.Status, cmp.Or(reply.Text, http.StatusText(reply.Status)))
		return
	}
	kind, pieces := reply.pieces(call)
	w.Header().Set("Content-Type", kind)
	for at, piece := range pieces {
		if at == min(reply.PauseAfter, len(pieces)-1) {
			reply.pause(r)
		}
		if at == 0 {
			w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
		}
		_, _ = w.Write(piece) // A caller that has left is for the test to notice.
		if len(pieces) > 1 {
			w.(http.Flusher).Flush()
		}
	}
}

func (reply Reply) pause(r *http.Request) {
	if reply.Until != nil {
		select {
		case <-reply.Until:
		case <-r.Context().Done():
		}
	}
	if reply.Drop {
		panic(http.ErrAbortHandler)
	}
}

const (
	whole    = "application/json"
	streamed = "text/event-stream"
)

func (reply Reply) pieces(call Call) (kind string, pieces [][]byte) {
	dialogue, converses := call.Protocol.(wire.Dialogue)
	served := reply.served(call)
	switch {
	case strings.HasPrefix(reply.Raw, "data:"), strings.HasPrefix(reply.Raw, "event:"):
		for event := range strings.SplitAfterSeq(reply.Raw, "\n\n") {
			pieces = append(pieces, []byte(event))
		}
		return streamed, pieces
	case reply.Raw != "":
		return whole, [][]byte{[]byte(reply.Raw)}
	case call.Protocol == wire.Compaction:
		return whole, [][]byte{compacted(served)}
	case !converses:
		return whole, [][]byte{embedding(served)}
	case call.Stream:
		return streamed, reply.inManner(call, served.Events(dialogue))
	}
	return whole, reply.inManner(call, [][]byte{served.Whole(dialogue)})
}

func (reply Reply) served(call Call) wire.Served {
	served := wire.Served{
		ID: cmp.Or(reply.ID, fmt.Sprint("fake_", call.Number)), Model: call.Model, Created: 1_800_000_000,
		Answer: wire.Answer{Text: reply.Text, Calls: slices.Clone(reply.Calls), Cut: reply.Cut}, Usage: reply.Usage,
	}
	for at := range served.Calls {
		served.Calls[at].ID = cmp.Or(served.Calls[at].ID, fmt.Sprintf("call_%d_%d", call.Number, at))
		served.Calls[at].Arguments = cmp.Or(served.Calls[at].Arguments, "{}")
	}
	switch {
	case reply.NoUsage || !call.WantsUsage() && (call.rules == nil || call.rules.streamUsage == ""):
		served.Usage = nil
	case reply.Usage == nil:
		served.Usage = &budget.Usage{Input: Tokens(call.Request), Output: countAnswer(reply.Text, reply.Calls)}
		if !call.NoLimit {
			served.Usage.Output = min(served.Usage.Output, call.Output)
		}
	}
	return served
}

func embedding(served wire.Served) []byte {
	body := fmt.Appendf(nil, `{"object":"list","model":%q,"data":[{"object":"embedding","index":0,"embedding":[0.25,-0.5,1]}]`, served.Model)
	if served.Usage != nil {
		body = fmt.Appendf(body, `,"usage":{"prompt_tokens":%d,"total_tokens":%[1]d}`, served.Usage.Input)
	}
	return append(body, '}')
}
