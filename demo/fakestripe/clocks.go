package fakestripe

import "time"

// The fake has one test clock, which moves the whole account.
func (s *Stripe) testClock(call) answer {
	return ok(object{"id": "clock_1", "object": "test_helpers.test_clock", "status": "ready", "frozen_time": s.now().Unix()})
}

func (s *Stripe) advanceClock(request call) answer {
	ahead := time.Unix(request.number("frozen_time"), 0).Sub(s.now())
	if ahead <= 0 {
		return invalid("A test clock can only move forward.")
	}
	s.advanced += ahead
	return s.testClock(request)
}

func (s *Stripe) now() time.Time { return s.clock().Add(s.advanced) }
