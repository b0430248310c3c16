package models

import (
	"slices"

	"github.com/farecap/farecap/budget"
)

// DefaultPlan names the plan that every installation starts with.
const DefaultPlan = "default"

// Plan is a fee, a markup, included usage, and the policy that is its tenants' default and ceiling.
type Plan struct {
	Versioned
	Name       string
	MonthlyFee budget.Money
	Markup     budget.Percent
	Included   budget.Money
	BillUsage  bool
	// Prepaid limits calls to the included usage and the balance. Rollover keeps unused included usage for one more period.
	Prepaid, Rollover bool
	WelcomeCredit     budget.Money
	CreditPacks       []CreditPack `gorm:"serializer:json"`
	// AllowedModels is nil when all are allowed.
	AllowedModels []string `gorm:"serializer:json"`
	MembersMay    []Power  `gorm:"serializer:json"`
	ObserveOnly   bool
	// UnboundedCall is held for a request that has no bound. Zero refuses such requests.
	UnboundedCall budget.Money
	// FileStorageMiB is how much each tenant may keep in files at providers.
	FileStorageMiB int64         `gorm:"column:file_storage_mib"`
	Policy         budget.Policy `gorm:"serializer:json"`
}

// Allows reports whether the plan's tenants may use a model.
func (p *Plan) Allows(model string) bool {
	return p.AllowedModels == nil || slices.Contains(p.AllowedModels, model)
}
