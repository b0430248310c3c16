package fakeplatform

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// What the platform makes, and reports that it used. A model whose name starts with "gpt-" reports tokens.
const (
	Picture    = "cGljdHVyZQ=="
	Sound      = "The first half of the sound, and the second half."
	Transcript = "Hello there."

	PromptTokens     = 10
	InputImageTokens = 200
	ImageTokens      = 190
	SpokenTokens     = 50
	HeardTokens      = 40
	WrittenTokens    = 5
)

const (
	imageFields = "model prompt n size quality background output_format output_compression partial_images stream user moderation " +
		"response_format style complexity "
	editFields = imageFields + "image image[] images mask input_fidelity"
	// wavByteRate is that of WAV's files.
	wavByteRate = 8000
)

// WAV returns that many seconds of silence, at 8,000 bytes a second.
func WAV(seconds int) []byte {
	const header = "RIFF\xff\xff\xff\xffWAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00\x40\x1f\x00\x00\x40\x1f\x00\x00\x01\x00\x08\x00data\xff\xff\xff\xff"
	return append([]byte(header), bytes.Repeat([]byte{0x80}, seconds*wavByteRate)...)
}

// request has a JSON object's or a form's fields as text, and the sizes of its files.
type request struct {
	fields map[string]string
	files  map[string][]int64
}

func (r request) reportsTokens() bool { return strings.HasPrefix(r.fields["model"], "gpt-") }

func (p *Platform) addMedia() {
	add := func(path, accepted, required string, answer func(http.ResponseWriter, request)) {
		p.mux.HandleFunc("POST /v1"+path, func(w http.ResponseWriter, r *http.Request) {
			if given, objection := readRequest(r, accepted, required); objection != "" {
				fail(w, http.StatusBadRequest, objection)
			} else {
				answer(w, given)
			}
		})
	}
	add("/images/generations", imageFields, "model prompt", draw)
	add("/images/edits", editFields, "model prompt", draw)
	add("/audio/speech", "model input voice instructions speed response_format stream_format", "model input voice", speak)
	add("/audio/transcriptions", "model file language prompt response_format temperature stream include[] timestamp_granularities[]", "model file", transcribe)
	add("/audio/translations", "model file prompt response_format temperature", "model file", func(w http.ResponseWriter, _ request) {
		respond(w, `{"text":%q}`, Transcript)
	})
	add("/moderations", "model input", "input", func(w http.ResponseWriter, r request) {
		respond(w, `{"id":"modr-1","model":%q,"results":[{"flagged":true}]}`, r.fields["model"])
	})
}

func readRequest(r *http.Request, accepted, required string) (given request, objection string) {
	given = request{map[string]string{}, map[string][]int64{}}
	if parts, err := r.MultipartReader(); err == nil {
		for part, err := parts.NextPart(); err == nil; part, err = parts.NextPart() {
			text, _ := io.ReadAll(io.LimitReader(part, 1<<16)) // What breaks off lacks a required field.
			rest, _ := io.Copy(io.Discard, part)
			given.fields[part.FormName()] = string(text)
			if part.FileName() != "" {
				given.files[part.FormName()] = append(given.files[part.FormName()], int64(len(text))+rest)
			}
		}
	} else {
		body, _ := io.ReadAll(r.Body)
		for name, value := range gjson.ParseBytes(body).Map() {
			given.fields[name] = value.String()
		}
	}
	for name := range given.fields {
		if !hasWord(accepted, name) {
			return given, "Unknown parameter: " + name
		}
	}
	for name := range strings.FieldsSeq(required) {
		if given.fields[name] == "" {
			return given, "Missing required parameter: " + name
		}
	}
	return given, ""
}

func sendEvents(w http.ResponseWriter, events ...string) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, data := range events {
		if kind := gjson.Get(data, "type").Str; kind != "" {
			fmt.Fprintf(w, "event: %s\n", kind)
		}
		fmt.Fprintf(w, "data: %s\n\n", data)
		w.(http.Flusher).Flush()
	}
}

func draw(w http.ResponseWriter, r request) {
	count, _ := strconv.Atoi(cmp.Or(r.fields["n"], "1")) // Anything else draws none.
	inputs := len(r.files["image"]) + len(r.files["image[]"]) + int(gjson.Get(r.fields["images"], "#").Int())
	usage := `,"usage":{"cost":0.5}`
	if r.reportsTokens() {
		usage = fmt.Sprintf(`,"usage":{"input_tokens":%d,"input_tokens_details":{"text_tokens":%d,"image_tokens":%d},"output_tokens":%d}`,
			PromptTokens+inputs*InputImageTokens, PromptTokens, inputs*InputImageTokens, count*ImageTokens)
	}
	if r.fields["stream"] == "true" {
		sendEvents(w, `{"type":"image_generation.partial_image","b64_json":"cGFydA==","partial_image_index":0}`,
			`{"type":"image_generation.completed","b64_json":"`+Picture+`"`+usage+`}`)
		return
	}
	respond(w, `{"created":1800000000,"data":[%s]%s}`, strings.TrimSuffix(strings.Repeat(`{"b64_json":"`+Picture+`"},`, count), ","), usage)
}

func speak(w http.ResponseWriter, r request) {
	delta := func(sound string) string {
		return `{"type":"speech.audio.delta","audio":"` + base64.StdEncoding.EncodeToString([]byte(sound)) + `"}`
	}
	switch {
	case r.fields["stream_format"] != "sse":
		w.Header().Set("Content-Type", "audio/mpeg")
		fmt.Fprint(w, Sound)
	case r.reportsTokens():
		done := fmt.Sprintf(`{"type":"speech.audio.done","usage":{"input_tokens":%d,"output_tokens":%d}}`, PromptTokens, SpokenTokens)
		sendEvents(w, delta(Sound[:20]), delta(Sound[20:]), done, "[DONE]")
	default:
		fail(w, http.StatusBadRequest, "stream_format sse is not supported for this model")
	}
}

func transcribe(w http.ResponseWriter, r request) {
	usage := fmt.Sprintf(`{"type":"duration","seconds":%d}`, r.files["file"][0]/wavByteRate)
	if r.reportsTokens() {
		usage = fmt.Sprintf(`{"type":"tokens","input_tokens":%d,"input_token_details":{"audio_tokens":%d,"text_tokens":%d},"output_tokens":%d}`,
			HeardTokens+PromptTokens, HeardTokens, PromptTokens, WrittenTokens)
	}
	switch {
	case r.fields["stream"] == "true":
		sendEvents(w, `{"type":"transcript.text.delta","delta":"`+Transcript+`"}`,
			`{"type":"transcript.text.done","text":"`+Transcript+`","usage":`+usage+`}`, "[DONE]")
	case hasWord("text srt vtt", r.fields["response_format"]):
		w.Header().Set("Content-Type", "text/plain")
		fmt.Fprintln(w, Transcript)
	default:
		respond(w, `{"text":%q,"usage":%s}`, Transcript, usage)
	}
}
