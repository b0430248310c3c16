package models

import (
	"github.com/farecap/farecap/budget"
)

// Versioned is embedded in every row that people edit, so that two edits can't overwrite each other.
type Versioned struct {
	ID      int64 `gorm:"primaryKey"`
	Version int64
}

// Row returns the embedded id and version.
func (v *Versioned) Row() *Versioned { return v }

// Tenant is one customer of the company that runs Farecap.
type Tenant struct {
	Versioned
	// Slug is the tenant's id in URLs, headers and files.
	Slug     string
	Name     string
	PlanID   int64
	TimeZone string
	// PeriodStart is the start of any one billing period. StripeAnchor, from the linked
	// subscription, takes its place.
	PeriodStart    Time
	StripeAnchor   Time
	StripeCustomer string
	BillFrom       Time
	Suspended      bool
	Suspensions    Pauses        `gorm:"serializer:json"`
	Policy         budget.Policy `gorm:"serializer:json"`
	TopUp          TopUp         `gorm:"serializer:json"`
	Created        Time
	Closed         Time
	Negotiated     Negotiated `gorm:"embedded;embeddedPrefix:own_"`
	// WelcomeCredit is what its plan gave new tenants when it was created.
	WelcomeCredit budget.Money
	// Linked is when StripeCustomer last changed. PastLinks and Calendars keep what changes have replaced.
	Linked    Time
	PastLinks []Link         `gorm:"serializer:json"`
	Calendars []CalendarRule `gorm:"serializer:json"`
	// LegacySeq is the last entry that keeps format 11's rules for trials and credits. LegacyPeriods
	// says that the periods that ended under that format are not stored yet.
	LegacySeq     int64
	LegacyPeriods bool
}

// TopUp is what an admin has added to the plan's day and month caps for one tenant, until its period ends.
type TopUp struct {
	Day   budget.Money `json:"day,omitzero"`
	Month budget.Money `json:"month,omitzero"`
	Until Time         `json:"until,omitzero"`
}
