package audio

import (
	"bufio"
	"encoding/binary"
	"io"
	"time"

	"github.com/mewkiz/flac"
	"github.com/tcolgate/mp3"
	"golang.org/x/image/riff"
)

// mp3Duration adds up the frames. Any bytes contain a few that look like one, so they must be most of the file.
func mp3Duration(file *io.SectionReader) (duration time.Duration, err error) {
	decoder := mp3.NewDecoder(bufio.NewReader(file))
	var frame mp3.Frame
	var skipped, framed int
	for decoder.Decode(&frame, &skipped) == nil {
		duration += frame.Duration()
		if skipped == 0 {
			framed += frame.Size()
		}
	}
	if int64(framed) < file.Size()/2 {
		return 0, ErrUnreadable
	}
	return duration, nil
}

// flacDuration decodes the frames only if the header has no count, as when the file was written to a pipe.
func flacDuration(file io.Reader) (time.Duration, error) {
	const maxDecodedSamples = 200_000_000 // A few bytes can stand for many thousands.
	stream, err := flac.New(file)
	if err != nil {
		return 0, err
	}
	samples := stream.Info.NSamples
	for stream.Info.NSamples == 0 {
		frame, err := stream.ParseNext()
		if isEnd(err) {
			break
		}
		if err != nil || samples*uint64(len(frame.Subframes)) > maxDecodedSamples {
			return 0, ErrUnreadable
		}
		samples += uint64(frame.BlockSize)
	}
	return playTime(samples, uint64(stream.Info.SampleRate)), nil
}

// wavFormat is the start of a WAV file's "fmt " chunk.
type wavFormat struct {
	Encoding, Channels   uint16
	SampleRate, ByteRate uint32
	BlockBytes           uint16
}

// wavDuration takes the rest of the file as sound unless the data chunk has a size that fits it. A recorder
// that writes to a pipe can't know the size. Only the chunks' headers are read: go-audio/wav would allocate whatever size a chunk states.
func wavDuration(file *io.SectionReader) (time.Duration, error) {
	_, chunks, err := riff.NewReader(file)
	var format wavFormat
	for err == nil {
		id, size, chunk, nextErr := chunks.Next()
		if string(id[:]) == "fmt " {
			err = binary.Read(chunk, binary.LittleEndian, &format)
		}
		if nextErr == nil && string(id[:]) != "data" {
			continue
		}
		start, _ := file.Seek(0, io.SeekCurrent) // A section's position is only arithmetic.
		sound := uint64(file.Size() - start)
		if size > 0 {
			sound = min(sound, uint64(size))
		}
		return playTime(sound, min(uint64(format.ByteRate), uint64(format.SampleRate)*uint64(format.BlockBytes))), nil
	}
	return 0, err
}
