// Package room shares a server's memory among those who call it. One rule keeps it fair: nobody may
// hold more than is left free. So a lone party can have half of a room, two can have a third each,
// and a newcomer always finds some.
package room

import (
	"sync"

	"github.com/farecap/farecap/models"
)

// Size is a number of open requests, and of bytes of memory that they take.
type Size struct{ Requests, Bytes int64 }

func (s Size) plus(more Size) Size { return Size{s.Requests + more.Requests, s.Bytes + more.Bytes} }

// Party is who a request is for: a tenant by its id, or anyone else by a name.
type Party struct {
	TenantID int64
	Name     string
}

// Room counts what each party's open requests hold.
type Room struct {
	size       Size
	bodyMemory func(size int64) int64

	mu      sync.Mutex
	used    Size
	parties map[Party]Size
}

// New makes an empty room. bodyMemory returns the memory that handling a body of some size takes.
func New(size Size, bodyMemory func(size int64) int64) *Room {
	return &Room{size: size, bodyMemory: bodyMemory, parties: map[Party]Size{}}
}

// Used is what all parties hold together.
func (r *Room) Used() Size {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.used
}

// Seat is one request's part of a room. One goroutine may use it at a time.
type Seat struct {
	room  *Room
	party Party
	// bytes is all that it holds, and extra the part of that which is not for its body.
	bytes, extra int64
	// read is how much of its body has been read.
	read int64
}

// Enter seats a request with a body of so many bytes, or refuses it as rate_limited.
func (r *Room) Enter(party Party, bodySize int64) (*Seat, error) {
	bytes := r.bodyMemory(bodySize)
	if err := r.take(party, Size{1, bytes}); err != nil {
		return nil, err
	}
	return &Seat{room: r, party: party, bytes: bytes}, nil
}

func (r *Room) take(party Party, more Size) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	own, used := r.parties[party].plus(more), r.used.plus(more)
	switch {
	case more.Requests > 0 && own.Requests > r.size.Requests-used.Requests:
		return models.Errorf(models.RateLimited, "You have %d requests open, which is your share of this server. Try again when some have ended.", own.Requests-1)
	case more.Bytes > 0 && own.Bytes > r.size.Bytes-used.Bytes:
		return models.Errorf(models.RateLimited, "With this, your open requests would take %d MiB of memory, which is over your share of this server. Try again when some have ended.", own.Bytes>>20)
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

// SetExtra sets how much memory the request takes beside its body. It is refused as rate_limited if that is more than
// the party's share. A nil Seat takes any amount.
func (s *Seat) SetExtra(bytes int64) error {
	if s == nil {
		return nil
	}
	if err := s.grow(bytes - s.extra); err != nil {
		return err
	}
	s.extra = bytes
	return nil
}

func (s *Seat) countRead(bytes int64) error {
	s.read += bytes
	if more := s.room.bodyMemory(s.read) - (s.bytes - s.extra); more > 0 {
		return s.grow(more)
	}
	return nil
}

func (s *Seat) grow(bytes int64) error {
	err := s.room.take(s.party, Size{Bytes: bytes})
	if err == nil {
		s.bytes += bytes
	}
	return err
}
