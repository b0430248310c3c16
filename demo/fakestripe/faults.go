package fakestripe

import (
	"net/http"
	"net/url"
	"sync"
)

// Fault is a way for one request to go wrong.
type Fault int

// The faults.
const (
	NoFault Fault = iota
	// Unreachable breaks the connection before anything is done, and LostAnswer after.
	Unreachable
	LostAnswer
	// ServerError is a 500 with nothing done, and LateServerError one with the work done.
	ServerError
	LateServerError
	RateLimited
	// BadGateway is a proxy's 502 in HTML, and EmptyAnswer its 200 with "{}". Nothing is done.
	BadGateway
	EmptyAnswer
	// Duplicate takes an event and answers as if it had come before.
	Duplicate
	// Dropped answers 200 to an event and never counts it.
	Dropped
	// Refused is a 400 that names no known cause.
	Refused
)

// Request is what a test may know of a request.
type Request struct {
	Method, Path string
	Header       http.Header
	Form         url.Values
}

// IsEvent reports whether the request sends a meter event.
func (r Request) IsEvent() bool { return r.Path == "/v1/billing/meter_events" }

// Customer returns the customer that the request's form names, if any.
func (r Request) Customer() string {
	if r.IsEvent() {
		return r.Form.Get("payload[stripe_customer_id]")
	}
	return r.Form.Get("customer")
}

// SetFaults has choose see every request and say how it goes wrong. Nil ends all faults.
func (s *Stripe) SetFaults(choose func(Request) Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = choose
}

// FailEvents makes each customer's next events go wrong in these ways, in turn.
func (s *Stripe) FailEvents(byCustomer map[string][]Fault) {
	var mu sync.Mutex
	used := map[string]int{}
	s.SetFaults(func(r Request) Fault {
		mu.Lock()
		defer mu.Unlock()
		faults := byCustomer[r.Customer()]
		next := used[r.Customer()]
		if !r.IsEvent() || next == len(faults) {
			return NoFault
		}
		used[r.Customer()]++
		return faults[next]
	})
}

func (s *Stripe) faultFor(r Request) Fault {
	s.mu.Lock()
	choose := s.faults
	s.mu.Unlock()
	if choose == nil {
		return NoFault
	}
	return choose(r)
}
