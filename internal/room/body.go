package room

import "io"

// Body is a request's body, whose seat grows if more is read than it was stated to have.
type Body struct {
	io.ReadCloser
	Seat *Seat
}

func (b *Body) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if refusal := b.Seat.countRead(int64(n)); refusal != nil {
		return 0, refusal
	}
	return n, err
}

// SeatOf returns the seat of a request with that body, or nil if it has none.
func SeatOf(body io.Reader) *Seat {
	if counted, ok := body.(*Body); ok {
		return counted.Seat
	}
	return nil
}

// Unpacked makes what a compressed body unpacks to count as well.
func Unpacked(body io.Reader, unpacked io.ReadCloser) io.Reader {
	if seat := SeatOf(body); seat != nil {
		return &Body{unpacked, seat}
	}
	return unpacked
}
