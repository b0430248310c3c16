package gateway

import (
	"errors"
	"io"
	"slices"
	"sync"
)

const (
	smallestBuffer = 4 << 10
	largestPooled  = 1 << 20
)

// buffer is memory that calls pass on to each other.
type buffer struct{ bytes []byte }

var buffers = sync.Pool{New: func() any { return &buffer{make([]byte, 0, smallestBuffer)} }}

func newBuffer() *buffer { return buffers.Get().(*buffer) }

func (b *buffer) release() {
	if b != nil && cap(b.bytes) <= largestPooled {
		b.bytes = b.bytes[:0]
		buffers.Put(b)
	}
}

var errTooLong = errors.New("too long")

// readAll reads a body of at most limit bytes. Its stated length, if any, is trusted only so far.
func (b *buffer) readAll(body io.Reader, stated, limit int64) error {
	if stated > limit {
		return errTooLong
	}
	b.bytes = slices.Grow(b.bytes, int(min(stated, largestPooled))+1)
	for {
		if len(b.bytes) == cap(b.bytes) {
			b.bytes = slices.Grow(b.bytes, int(min(int64(len(b.bytes)), limit-int64(len(b.bytes))))+1)
		}
		n, err := body.Read(b.bytes[len(b.bytes):cap(b.bytes)])
		b.bytes = b.bytes[:len(b.bytes)+n]
		switch {
		case int64(len(b.bytes)) > limit:
			return errTooLong
		case err == io.EOF:
			return nil
		case err != nil:
			return err
		}
	}
}
