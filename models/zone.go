package models

import (
	"errors"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // A small container has no zone files.
)

var zones sync.Map

// Zone finds a time zone by its IANA name, and reads each from disk only once.
func Zone(name string) (*time.Location, error) {
	if zone, found := zones.Load(name); found {
		return zone.(*time.Location), nil
	}
	if name == "" || name == "Local" {
		return nil, errors.New("a time zone needs a name that means the same on every node")
	}
	zone, err := time.LoadLocation(name)
	if err == nil {
		zones.Store(name, zone)
	}
	return zone, err
}

// ParseTime reads an RFC 3339 time, or a date, which means its first instant in a zone.
func ParseTime(field, text string, zone *time.Location) (Time, error) {
	at, err := time.Parse(time.RFC3339, strings.ToUpper(strings.TrimSpace(text)))
	if err != nil {
		at, err = time.ParseInLocation(time.DateOnly, strings.TrimSpace(text), zone)
		// Where the clocks skip midnight, that gives the evening before.
		if err == nil && at.Hour() > 12 {
			_, at = at.ZoneBounds()
		}
	}
	if err != nil || at.Unix() < 0 {
		return 0, Invalid(field, "must be a date such as 2027-01-15, or a time such as 2027-01-15T09:00:00Z, from 1970 on")
	}
	return max(At(at), 1), nil // Zero would mean none.
}
