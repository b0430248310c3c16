package admission

import "io"

// Count returns a reader of a request's body, or of what that unpacks to. The ticket grows if more is read than it allows for.
func (t *Ticket) Count(body io.ReadCloser) io.ReadCloser { return &countedBody{body, t} }

type countedBody struct {
	io.ReadCloser
	ticket *Ticket
}

func (b *countedBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if refusal := b.ticket.countRead(int64(n)); refusal != nil {
		return 0, refusal
	}
	return n, err
}
