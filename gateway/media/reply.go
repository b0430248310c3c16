package media

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
)

const (
	bytesPerToken = 4
	eventsType    = "text/event-stream"
	plainType     = "text/plain; charset=utf-8"
)

// Reply meters a provider's answer, and turns it into what the caller asked for.
type Reply struct {
	// ContentType is the caller's. Streamed says that the answer goes through Stream, and not Whole.
	ContentType string
	Streamed    bool
	// Rest is what the caller may get only once the call is booked: a whole answer, or the end of a stream.
	Rest []byte
	// Failed says that the provider reported an error, which is in Rest.
	Failed bool

	request *Request
	model   Model
	// events says that the provider sends events, and unwrap that the caller gets only the audio in them.
	events, unwrap bool

	tokens                     budget.Usage
	hasTokens                  bool
	images, seconds, bytesRead int64
}

// NewReply starts to read an answer of some Content-Type.
func (r *Request) NewReply(m Model, contentType string) *Reply {
	reply := &Reply{request: r, model: m, events: strings.HasPrefix(contentType, eventsType), ContentType: "application/json"}
	spoken, isSpeech := r.work.(*speech)
	isJSON := strings.Contains(contentType, "json")
	switch {
	case isSpeech && !isJSON && (!reply.events || !spoken.wantsEvents):
		reply.ContentType = cmp.Or(audioTypes[spoken.format], "application/octet-stream")
		reply.Streamed = true
		reply.unwrap = reply.events
	case reply.events:
		reply.ContentType = eventsType
		reply.Streamed = true
	case !isJSON && r.Endpoint.Name == Transcriptions.Name:
		reply.ContentType = plainType
	}
	return reply
}

// Whole takes an answer that is not streamed.
func (r *Reply) Whole(body []byte) error {
	r.bytesRead = int64(len(body))
	r.Rest = body
	if r.ContentType == plainType {
		return nil
	}
	if !gjson.ValidBytes(body) {
		return fmt.Errorf("%w: it is not JSON", wire.ErrMalformed)
	}
	r.Rest = r.meter(body)
	r.images = gjson.GetBytes(body, "data.#").Int()
	if transcript, isTranscription := r.request.work.(*transcription); isTranscription && transcript.edits(r.model) != nil && !r.Failed {
		r.ContentType = plainType
		r.Rest = []byte(gjson.GetBytes(body, "text").Str + "\n")
	}
	return nil
}

// Stream passes an answer on as it comes, but for its last event.
func (r *Reply) Stream(body io.Reader, send func([]byte)) error {
	if !r.events {
		_, err := io.Copy(sender(send), body)
		return err
	}
	ended := false
	events := wire.NewEvents(body, nil)
	for !r.Failed && events.Scan() {
		event := events.Bytes()
		data := wire.EventData(event)
		kind := gjson.GetBytes(data, "type").Str
		isEnd := strings.HasSuffix(kind, ".completed") || strings.HasSuffix(kind, ".done")
		r.bytesRead += int64(len(gjson.GetBytes(data, "delta").Str))
		if metered := r.meter(data); len(metered) != len(data) {
			event = bytes.Replace(event, data, metered, 1)
		}
		if strings.HasSuffix(kind, ".completed") {
			r.images++
		}
		if err := r.pass(event, data, isEnd, send); err != nil {
			return err
		}
		ended = ended || isEnd || string(data) == "[DONE]"
	}
	if !ended && !r.Failed {
		return cmp.Or(events.Err(), io.ErrUnexpectedEOF)
	}
	return nil
}

// pass keeps back an event that may be the last, until one with more output follows it.
func (r *Reply) pass(event, data []byte, isEnd bool, send func([]byte)) error {
	switch {
	case r.unwrap && !r.Failed:
		sound, err := base64.StdEncoding.DecodeString(gjson.GetBytes(data, "audio").Str)
		if err != nil {
			return errors.Join(wire.ErrMalformed, err)
		}
		send(sound)
	case isEnd || r.Failed || len(r.Rest) > 0 && !gjson.ValidBytes(data):
		r.Rest = append(r.Rest, event...)
	default:
		send(r.Rest)
		r.Rest = nil
		send(event)
	}
	return nil
}

type sender func([]byte)

func (send sender) Write(part []byte) (int, error) {
	send(part)
	return len(part), nil
}

// meter adds a frame's usage, and returns the frame without what the provider says that it cost.
func (r *Reply) meter(frame []byte) []byte {
	r.Failed = r.Failed || gjson.GetBytes(frame, "error").Type != gjson.Null
	usage := gjson.GetBytes(frame, "usage")
	if !usage.Exists() {
		usage = gjson.GetBytes(frame, "usageMetadata")
	}
	count := func(paths ...string) (largest int64) {
		for _, path := range paths {
			largest = max(largest, int64(min(math.Ceil(usage.Get(path).Float()), budget.MaxCount)))
		}
		return largest
	}
	input := count("input_tokens", "prompt_tokens", "promptTokenCount")
	output := count("output_tokens", "completion_tokens")
	r.hasTokens = r.hasTokens || input+output > 0
	r.seconds = max(r.seconds, count("seconds", "prompt_audio_seconds"))
	r.tokens.Input += input
	r.tokens.Output += output
	r.tokens.ImageInput += min(count("input_tokens_details.image_tokens"), input)
	r.tokens.AudioInput += min(count("input_token_details.audio_tokens"), input)
	r.tokens.ImageOutput += min(count("output_tokens_details.image_tokens"), output)
	return wire.WithoutCost(frame)
}

// Usage returns what the call has used so far. It is not exact if it needs tokens that the provider has not reported.
func (r *Reply) Usage() (usage budget.Usage, exact bool) {
	usage = r.request.work.usage(r.model, r)
	if !r.model.pricesTokens() {
		return budget.Usage{Quantities: usage.Quantities}, true
	}
	return usage, r.hasTokens
}
