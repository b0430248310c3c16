package fakestripe

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

const (
	oldestEvent         = 35 * 24 * time.Hour
	newestEvent         = 5 * time.Minute
	maxIdentifierLength = 100
)

// Event is a meter event that was counted.
type Event struct {
	Identifier string
	// Value is in micro-dollars.
	Value               int64
	Live                bool
	Timestamp, Received time.Time
	visible             time.Time
}

// Events returns the events that were counted for a customer, in the order that they came.
func (s *Stripe) Events(customerID string) []Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.customers[customerID]; c != nil {
		return slices.Clone(c.events)
	}
	return nil
}

// Total sums a customer's events, in micro-dollars.
func (s *Stripe) Total(customerID string) (total int64) {
	for _, event := range s.Events(customerID) {
		total += event.Value
	}
	return total
}

func (s *Stripe) takeEvent(c call) answer {
	now := s.now()
	identifier := c.Form.Get("identifier")
	stamp := time.Unix(cmp.Or(c.number("timestamp"), now.Unix()), 0).UTC()
	duplicate := invalid("An event already exists with identifier %s.", identifier)
	if at, seen := s.identifiers[identifier]; seen && now.Sub(at) < memory {
		return duplicate
	}
	switch {
	case s.meterNamed(c.Form.Get("event_name")) == nil:
		return invalid("No active meter was found for the event name %s.", c.Form.Get("event_name"))
	case len(identifier) > maxIdentifierLength:
		return invalid("The identifier may have at most %d characters.", maxIdentifierLength)
	case now.Sub(stamp) > oldestEvent:
		return invalid("The event timestamp cannot be more than 35 days in past.")
	case stamp.Sub(now) > newestEvent:
		return invalid("The event timestamp cannot be in the future.")
	}
	s.identifiers[identifier] = now
	// An unknown customer or a bad value is found only after the answer has gone.
	value, err := strconv.ParseInt(c.Form.Get("payload[value]"), 10, 64)
	if owner := s.customers[c.Customer()]; owner != nil && err == nil && c.fault != Dropped {
		owner.events = append(owner.events, Event{identifier, value, c.live, stamp, now, now.Add(s.lag)})
	}
	if c.fault == Duplicate {
		return duplicate
	}
	return ok(object{"object": "billing.meter_event", "identifier": identifier, "timestamp": stamp.Unix(), "livemode": c.live})
}

func (s *Stripe) summarize(c call) answer {
	meterID := c.id
	start := c.number("start_time")
	end := c.number("end_time")
	owner := s.customers[c.Customer()]
	switch {
	case !slices.ContainsFunc(s.meters, func(m *meter) bool { return m.ID == meterID }):
		return missing("meter", meterID)
	case owner == nil:
		return missing("customer", c.Customer())
	case start%60 != 0 || end%60 != 0 || start <= 0 || end <= start:
		return invalid("start_time and end_time must be aligned with minute boundaries, in order.")
	}
	total := owner.sum(c.live, time.Unix(start, 0), time.Unix(end, 0), func(e Event) bool { return !e.visible.After(s.now()) })
	return list([]object{{
		"id": s.newID("mtrusg"), "object": "billing.meter_event_summary", "meter": meterID,
		"aggregated_value": total, "start_time": start, "end_time": end,
	}})
}

func (c *customer) sum(live bool, from, to time.Time, counts func(Event) bool) (total int64) {
	for _, event := range c.events {
		if event.Live == live && !event.Timestamp.Before(from) && event.Timestamp.Before(to) && counts(event) {
			total += event.Value
		}
	}
	return total
}
