package room_test

import (
	"io"
	"strings"
	"testing"

	"github.com/farecap/farecap/internal/room"
	"github.com/farecap/farecap/internal/testkit"
	"github.com/farecap/farecap/models"
)

func sameSize(size int64) int64 { return size }

func TestNobodyHoldsMoreThanIsFree(t *testing.T) {
	shared := room.New(room.Size{Requests: 64, Bytes: 1 << 20}, sameSize)
	var seats []*room.Seat
	for tenant, share := range []int{32, 16, 8} {
		party := room.Party{TenantID: int64(tenant)}
		for range share {
			seat, err := shared.Enter(party, 10)
			testkit.Must(t, err)
			seats = append(seats, seat)
		}
		_, err := shared.Enter(party, 0)
		testkit.Refused(t, err, models.RateLimited)
	}
	for _, seat := range seats {
		seat.Leave()
	}
	testkit.Equal(t, "in use", shared.Used(), room.Size{})
}

func TestABodyOfUnknownSizeTakesRoomAsItIsRead(t *testing.T) {
	shared := room.New(room.Size{Requests: 10, Bytes: 2000}, sameSize)
	seat, err := shared.Enter(room.Party{}, 0)
	testkit.Must(t, err)
	text := func(size int) io.ReadCloser { return io.NopCloser(strings.NewReader(strings.Repeat("x", size))) }
	body := &room.Body{ReadCloser: text(1000), Seat: seat}
	_, err = io.ReadAll(body)
	testkit.Must(t, err)
	_, err = io.ReadAll(room.Unpacked(body, text(1)))
	testkit.Refused(t, err, models.RateLimited)
	seat.Leave()
	testkit.Equal(t, "in use", shared.Used(), room.Size{})
}
