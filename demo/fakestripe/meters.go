package fakestripe

type meter struct {
	ID, EventName, Formula, CustomerKey, ValueKey, Window string
}

// Catalogue counts the account's meters and prices.
func (s *Stripe) Catalogue() (meters, prices int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.meters), len(s.prices)
}

// AddDayMeter adds a meter that keeps only each day's last event, as someone might in the Dashboard.
func (s *Stripe) AddDayMeter(eventName string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addMeter(meter{EventName: eventName, Formula: "sum", CustomerKey: "stripe_customer_id", ValueKey: "value", Window: "day"})
}

func (s *Stripe) addMeter(m meter) *meter {
	m.ID = s.newID("mtr")
	s.meters = append(s.meters, &m)
	return &m
}

func (s *Stripe) meterNamed(eventName string) *meter {
	for _, m := range s.meters {
		if m.EventName == eventName {
			return m
		}
	}
	return nil
}

func (m *meter) json(live bool) object {
	return object{
		"id": m.ID, "object": "billing.meter", "event_name": m.EventName, "status": "active", "livemode": live,
		"event_time_window": m.Window, "default_aggregation": object{"formula": m.Formula},
		"customer_mapping": object{"type": "by_id", "event_payload_key": m.CustomerKey},
		"value_settings":   object{"event_payload_key": m.ValueKey},
	}
}

func (s *Stripe) listMeters(c call) answer {
	var items []object
	for _, m := range s.meters {
		items = append(items, m.json(c.live))
	}
	return list(items)
}

func (s *Stripe) createMeter(c call) answer {
	name := c.Form.Get("event_name")
	if s.meterNamed(name) != nil {
		return invalid("An active meter with event name %s already exists.", name)
	}
	return ok(s.addMeter(meter{
		EventName: name, Formula: c.Form.Get("default_aggregation[formula]"), Window: c.Form.Get("event_time_window"),
		CustomerKey: c.Form.Get("customer_mapping[event_payload_key]"), ValueKey: c.Form.Get("value_settings[event_payload_key]"),
	}).json(c.live))
}
