package store

import "sync"

// Topic is what a signal is about. A signal only says "look again": one can be lost when a
// connection drops, so whoever depends on it also looks now and then.
type Topic string

// The topics.
const (
	// Refreshed follows an Edit with Refresh.
	Refreshed Topic = "refreshed"
	// Spent follows a ledger commit for a tenant.
	Spent Topic = "spent"
	// Controlled follows a change of a run's status or limits.
	Controlled Topic = "controlled"
	// Progressed follows a step of a workflow or a sync.
	Progressed Topic = "progressed"
	// Alerted follows new alerts, and Queued new jobs.
	Alerted Topic = "alerted"
	Queued  Topic = "queued"
)

type signal struct {
	Topic    Topic `json:"topic"`
	TenantID int64 `json:"tenant"`
}

type listener struct{ handle func(tenantID int64) }

type signals struct {
	mu        sync.RWMutex
	listeners map[Topic]map[*listener]struct{}

	// outbox gathers signals for the other nodes. It is nil on SQLite.
	outboxMu sync.Mutex
	outbox   map[signal]struct{}
	pending  chan struct{}
}

// Subscribe calls handle for each signal on a topic, from any node, until cancel is called. tenantID is 0
// when it may concern any tenant. handle must not block.
func (s *Store) Subscribe(topic Topic, handle func(tenantID int64)) (cancel func()) {
	hub := &s.signals
	added := &listener{handle}
	hub.mu.Lock()
	defer hub.mu.Unlock()
	if hub.listeners == nil {
		hub.listeners = map[Topic]map[*listener]struct{}{}
	}
	if hub.listeners[topic] == nil {
		hub.listeners[topic] = map[*listener]struct{}{}
	}
	hub.listeners[topic][added] = struct{}{}
	return func() {
		hub.mu.Lock()
		defer hub.mu.Unlock()
		delete(hub.listeners[topic], added)
	}
}

// Publish signals a topic on every node. Call it after the commit.
func (s *Store) Publish(topic Topic, tenantID int64) {
	s.signals.deliver(signal{topic, tenantID})
	s.signals.forward(signal{topic, tenantID})
}

func (hub *signals) deliver(sent signal) {
	hub.mu.RLock()
	defer hub.mu.RUnlock()
	for listener := range hub.listeners[sent.Topic] {
		listener.handle(sent.TenantID)
	}
}

func (hub *signals) forward(sent signal) {
	if hub.pending == nil {
		return
	}
	hub.outboxMu.Lock()
	hub.outbox[sent] = struct{}{}
	hub.outboxMu.Unlock()
	Nudge(hub.pending)
}

// Nudge wakes whoever waits on a channel with a buffer of one, without ever blocking.
func Nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
