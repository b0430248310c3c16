package media

import (
	"cmp"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/internal/audio"
)

// Tokens for a second of sound, on a model that is priced in them.
const (
	maxInputPerSecond   = 40
	usualInputPerSecond = 17
	maxOutputPerSecond  = 25
	// speakerSampleSeconds is the longest that a sample of a known speaker may be.
	speakerSampleSeconds = 10
)

func transcriptionEndpoint(path string) *Endpoint {
	return &Endpoint{
		Name: "transcription", Path: path, Wants: "minute_usd", modelWords: []string{"transcribe", "whisper"}, read: readTranscription,
		unitPrice: func(p budget.UnitPrices) int64 { return int64(p.Minute) },
	}
}

type transcription struct {
	duration              time.Duration
	promptBytes, speakers int64
	wantsPlainText        bool
}

func readTranscription(f *fields, r *Request) work {
	w := &transcription{
		promptBytes: int64(len(f.text("prompt"))), speakers: int64(len(f.files("known_speaker_references"))),
		wantsPlainText: f.text("response_format") == "text" && !f.value("stream").Bool(),
	}
	for _, keyword := range f.files("keywords") {
		w.promptBytes += keyword.Content.Size()
	}
	files := f.files("file")
	if len(files) != 1 || f.value("url").Exists() || f.value("file_url").Exists() || f.value("file_id").Exists() {
		f.refuse("it must be a multipart form with the audio in one part named file")
		return w
	}
	var err error
	w.duration, err = audio.Duration(files[0].Content)
	if err != nil {
		r.Unbounded = "the duration of its file can't be read, as that is damaged or is not " + audio.Formats
	}
	return w
}

func (w *transcription) bound(m Model) budget.Bound {
	// Decoders differ by a few frames, and a provider may round up.
	const leeway = 1500 * time.Millisecond
	seconds := max(int64((w.duration+leeway)/time.Second), m.MinSeconds)
	return budget.Bound{
		Input: (seconds+w.speakers*speakerSampleSeconds)*maxInputPerSecond + w.promptBytes + hiddenTokens, Audio: true,
		ExtraOutput: seconds*maxOutputPerSecond + hiddenTokens, Quantities: budget.Quantities{AudioSeconds: seconds},
	}
}

// edits ask for JSON, as plain text comes with no usage. The Reply turns that back into plain text.
func (w *transcription) edits(m Model) map[string]string {
	if !w.wantsPlainText || !m.pricesTokens() {
		return nil
	}
	return map[string]string{"response_format": "json"}
}

func (w *transcription) usage(m Model, reply *Reply) budget.Usage {
	usage := reply.tokens
	measured := max(int64(w.duration.Round(time.Second)/time.Second), 1)
	usage.AudioSeconds = max(cmp.Or(reply.seconds, measured), m.MinSeconds)
	if !reply.hasTokens {
		usage.Input = usage.AudioSeconds * usualInputPerSecond
		usage.Output = min(reply.bytesRead/bytesPerToken, usage.AudioSeconds*maxOutputPerSecond)
	}
	usage.AudioInput = cmp.Or(usage.AudioInput, usage.Input)
	return usage
}
