// Package room shares a server's memory among those who call it. One rule keeps it fair: nobody may
// hold more than is left free. So a lone party can have half of a room, two can have a third each,
// and a newcomer always finds some.
package room

import (
	"io"
	"sync"

	"github.com/farecap/farecap/models"
)

// Size is a number of open requests, and of bytes in their bodies.
type Size struct{ Requests, Bytes int64 }

func (s Size) plus(more Size) Size { return Size{s.Requests + more.Requests, s.Bytes + more.Bytes} }

// Party is who a request is for: a tenant by its id, or anyone else by a name.
type Party struct {
	TenantID int64
	Name     string
}

// Room counts what each party's open requests hold.
type Room struct {
	size Size

	mu      sync.Mutex
	used    Size
	parties map[Party]Size
}

// New makes an empty room.
func New(size Size) *Room { return &Room{size: size, parties: map[Party]Size{}} }

// Used is what all parties hold together.
func (r *Room) Used() Size {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.used
}

// Seat is one request's part of a room.
type Seat struct {
	room  *Room
	party Party
	bytes int64
}

// Enter seats a request with a body of so many bytes, or refuses it as rate_limited.
func (r *Room) Enter(party Party, bytes int64) (*Seat, error) {
	if err := r.take(party, Size{1, bytes}); err != nil {
		return nil, err
	}
	return &Seat{r, party, bytes}, nil
}

func (r *Room) take(party Party, more Size) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	own, used := r.parties[party].plus(more), r.used.plus(more)
	switch {
	case more.Requests > 0 && own.Requests > r.size.Requests-used.Requests:
		return models.Errorf(models.RateLimited, "You have %d requests open, which is your share of this server. Try again when some have ended.", own.Requests-1)
	case more.Bytes > 0 && own.Bytes > r.size.Bytes-used.Bytes:
		return models.Errorf(models.RateLimited, "This would bring your open requests to %d MiB, which is over your share of this server. Try again when some have ended.", own.Bytes>>20)
	}
	r.parties[party], r.used = own, used
	return nil
}

// Leave gives back all that the request held.
func (s *Seat) Leave() {
	r, less := s.room, Size{-1, -s.bytes}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.used = r.used.plus(less)
	if own := r.parties[s.party].plus(less); own.Requests > 0 {
		r.parties[s.party] = own
	} else {
		delete(r.parties, s.party)
	}
}

// Body is a request's body whose size was not known beforehand. It takes room as it is read.
type Body struct {
	io.ReadCloser
	Seat *Seat
}

func (b *Body) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if refusal := b.Seat.room.take(b.Seat.party, Size{Bytes: int64(n)}); refusal != nil {
		return 0, refusal
	}
	b.Seat.bytes += int64(n)
	return n, err
}

// Unpacked makes what a compressed body unpacks to take room as well.
func Unpacked(body io.Reader, unpacked io.ReadCloser) io.Reader {
	if counted, ok := body.(*Body); ok {
		return &Body{unpacked, counted.Seat}
	}
	return unpacked
}
