package audio_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/farecap/farecap/internal/audio"
	"github.com/farecap/farecap/test/testkit"
)

func durationOf(file []byte) (time.Duration, error) {
	return audio.Duration(io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))))
}

// eachSample reads testdata: three seconds of silence, encoded by ffmpeg. Those named "piped" were written
// to a pipe, and so state no duration, like a browser's recordings.
func eachSample(t *testing.T, test func(*testing.T, []byte)) {
	paths, _ := filepath.Glob("testdata/*") // The pattern is a constant.
	testkit.Equal(t, "samples", len(paths), 11)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			file, err := os.ReadFile(path)
			testkit.Must(t, err)
			test(t, file)
		})
	}
}

func TestEachFormatIsMeasured(t *testing.T) {
	eachSample(t, func(t *testing.T, file []byte) {
		duration, err := durationOf(file)
		testkit.Must(t, err)
		testkit.Equal(t, "duration", duration.Round(time.Second/2), 3*time.Second)
	})
}

func TestChainedOggStreamsAddUp(t *testing.T) {
	var chain []byte
	for _, name := range []string{"opus.ogg", "vorbis.ogg", "opus.ogg"} {
		file, err := os.ReadFile(filepath.Join("testdata", name))
		testkit.Must(t, err)
		chain = append(chain, file...)
	}
	duration, err := durationOf(chain)
	testkit.Must(t, err)
	testkit.Equal(t, "duration", duration.Round(time.Second/2), 9*time.Second)
}

func TestDamageNeverPanics(t *testing.T) {
	eachSample(t, func(t *testing.T, file []byte) {
		random := rand.New(rand.NewPCG(22, 22))
		for range 200 {
			damaged := bytes.Clone(file[:1+random.IntN(len(file))])
			for range 3 {
				damaged[random.IntN(min(len(damaged), 900))] = byte(random.Uint32())
			}
			if duration, err := durationOf(damaged); err == nil && duration <= 0 {
				t.Fatalf("a duration of %s, and no error", duration)
			}
		}
	})
}

func TestOtherFilesAreRefused(t *testing.T) {
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // It never fails.
	for name, file := range map[string][]byte{"empty": nil, "text": []byte("Dear customer, thank you for calling."), "noise": noise} {
		t.Run(name, func(t *testing.T) {
			_, err := durationOf(file)
			testkit.Equal(t, "unreadable", errors.Is(err, audio.ErrUnreadable), true)
		})
	}
}
