package audio

import (
	"bytes"
	"encoding/binary"
	"io"
	"time"

	"github.com/pion/webrtc/v4/pkg/media/oggreader"
)

// oggDuration adds up the last positions of the file's Opus or Vorbis streams, which follow one another.
func oggDuration(file io.Reader) (time.Duration, error) {
	pages, err := oggreader.NewWithOptions(file)
	if err != nil {
		return 0, err
	}
	var earlier time.Duration
	var rate, samples uint64
	for {
		payload, page, err := pages.ParseNextPage()
		if isEnd(err) {
			return earlier + playTime(samples, rate), nil
		}
		if err != nil {
			return 0, err
		}
		if nextRate := oggSampleRate(page, payload); nextRate > 0 {
			earlier = min(earlier+playTime(samples, rate), maxDuration)
			samples = 0
			rate = nextRate
		}
		if position := int64(page.GranulePosition); position > 0 { // It is -1 on a page where no packet ends.
			samples = max(samples, uint64(position))
		}
	}
}

// oggSampleRate returns that of the Opus or Vorbis stream which a page begins, or 0 for any other page.
// The library has no reader for Vorbis's header.
func oggSampleRate(page *oggreader.OggPageHeader, payload []byte) uint64 {
	const opusRate, vorbisRateAt = 48_000, 12
	if kind, _ := page.HeaderType(payload); kind == oggreader.HeaderOpusID {
		return opusRate
	}
	if page.GranulePosition == 0 && bytes.HasPrefix(payload, []byte("\x01vorbis")) && len(payload) >= vorbisRateAt+4 {
		return uint64(binary.LittleEndian.Uint32(payload[vorbisRateAt:]))
	}
	return 0
}
