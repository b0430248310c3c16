// Package budget holds Farecap's rules: money, prices, limits, routing, and the one decision that
// lets a call go, makes it wait, or refuses it.
//
// It is pure. It has no I/O, clock, goroutines or floats, so any Go program can import it, and a
// past run can be replayed through it with the same result.
package budget
