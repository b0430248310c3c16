package handlers

import (
	"fmt"
	"net/http"
	"time"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/views"
)

const (
	// minRefreshGap makes a burst of calls cost an open page one fetch.
	minRefreshGap = time.Second
	// heartbeat keeps proxies from closing a quiet stream, and notices a session that has ended.
	heartbeat = 15 * time.Second
)

var liveTopics = []store.Topic{store.Spent, store.Controlled, store.Progressed, store.Alerted, store.Refreshed}

// events tells a live page when to look again. It carries no data, and a member hears only of its own tenant.
func (p *Panel) events(r *Request) error {
	watched, err := r.Tenant(r.QueryParam("tenant"))
	if err != nil {
		return err
	}
	changed := make(chan struct{}, 1)
	for _, topic := range liveTopics {
		defer p.Store.Subscribe(topic, func(tenantID int64) {
			if watched == nil || tenantID == 0 || tenantID == watched.Tenant.ID {
				store.Nudge(changed)
			}
		})()
	}
	r.Response().Header().Set("Content-Type", "text/event-stream")
	r.Response().Header().Set("X-Accel-Buffering", "no")
	for event := "open"; r.send(event) && event != "signed-out"; {
		if event = p.nextEvent(r, changed, event == "refresh"); event == "" {
			break
		}
	}
	return nil
}

// nextEvent waits for the next thing to say. It is empty when the stream must end.
func (p *Panel) nextEvent(r *Request, changed <-chan struct{}, justRefreshed bool) string {
	wait := heartbeat
	event := "heartbeat"
	if justRefreshed {
		wait = minRefreshGap
		changed = nil
	}
	select {
	case <-r.Ctx.Done():
		return ""
	case <-p.Closing:
		return ""
	case <-changed:
		event = "refresh"
	case <-time.After(wait):
	}
	if _, err := p.Auth.SessionActor(r.Ctx, r.cookie(sessionCookie)); models.Is(err, models.Unauthorized) {
		return "signed-out"
	}
	return event
}

func (r *Request) send(event string) bool {
	control := http.NewResponseController(r.Response())
	if control.SetWriteDeadline(time.Now().Add(transferTime)) != nil {
		return false
	}
	_, err := fmt.Fprintf(r.Response(), "event: %s\ndata:\n\n", event)
	return err == nil && control.Flush() == nil
}

// notices answers an open page with the parts of its frame that may have changed.
func notices(r *Request) error {
	r.fillNotices()
	return r.Show(views.Notices())
}
