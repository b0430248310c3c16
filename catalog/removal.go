package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// maxRoutesNamed is how many routes a refusal spells out.
const maxRoutesNamed = 5

// policyOwner is a plan or a tenant that has routes of its own.
type policyOwner struct {
	Kind, Name string
	Policy     budget.Policy `gorm:"serializer:json"`
}

// removeUnlessRouted runs a removal. Unless force is set, it fails with a Conflict if some route
// would be left naming a model that can no longer be called.
func (c *Catalog) removeUnlessRouted(tx *gorm.DB, force bool, remove func() error) error {
	before, err := c.viewIn(tx)
	if err != nil {
		return err
	}
	if err = remove(); err != nil || force {
		return err
	}
	after, err := c.viewIn(tx)
	if err != nil {
		return err
	}
	broken, err := routesNaming(tx, func(model string) bool { return before.canCall(model) && !after.canCall(model) })
	if err != nil || len(broken) == 0 {
		return err
	}
	if more := len(broken) - maxRoutesNamed; more > 0 {
		broken = append(broken[:maxRoutesNamed], fmt.Sprintf("and %d more", more))
	}
	return models.Errorf(models.Conflict, "These routes would lose a model: %s. Change them first, or force the removal.", strings.Join(broken, "; "))
}

func checkNoOpenBatches(tx *gorm.DB, provider string) error {
	var open int64
	if err := tx.Table("provider_batches").Where("ended = 0 AND provider = ?", provider).Count(&open).Error; err != nil || open == 0 {
		return err
	}
	return models.Errorf(models.Conflict, "This provider has open batches (%d). Without it they can't be booked, and their holds stay for seven days. "+
		"Let them end or stop their runs first, or force the removal.", open)
}

func (v *view) canCall(model string) bool {
	_, err := v.model(model)
	return err == nil
}

// routesNaming describes each route of a plan or an open tenant that names a matching model.
func routesNaming(tx *gorm.DB, matches func(model string) bool) (routes []string, err error) {
	var owners []policyOwner
	err = tx.Raw(`SELECT 'plan' AS kind, name, policy FROM plans
		UNION ALL SELECT 'tenant', slug, policy FROM tenants WHERE closed = 0 AND policy LIKE '%"routes"%' ORDER BY 1, 2`).Scan(&owners).Error
	for _, owner := range owners {
		for _, task := range slices.Sorted(maps.Keys(owner.Policy.Routes)) {
			if slices.ContainsFunc(owner.Policy.Routes[task].Models, matches) {
				routes = append(routes, fmt.Sprintf("%s in the %s %s", task, owner.Kind, owner.Name))
			}
		}
	}
	return routes, err
}
