package admission

import "io"

// Body is a request's body, whose ticket grows if more is read than it was stated to have.
type Body struct {
	io.ReadCloser
	Ticket *Ticket
}

func (b *Body) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if refusal := b.Ticket.countRead(int64(n)); refusal != nil {
		return 0, refusal
	}
	return n, err
}

// TicketOf returns the ticket of a request with that body, or nil if it has none.
func TicketOf(body io.Reader) *Ticket {
	if counted, ok := body.(*Body); ok {
		return counted.Ticket
	}
	return nil
}

// Unpacked makes what a compressed body unpacks to count as well.
func Unpacked(body io.Reader, unpacked io.ReadCloser) io.Reader {
	if ticket := TicketOf(body); ticket != nil {
		return &Body{unpacked, ticket}
	}
	return unpacked
}
