package alerts

import (
	"gorm.io/gorm"
)

// Notices selects alerts with their tenants' names, to be scanned into a list of Notice.
func Notices(db *gorm.DB) *gorm.DB { return withTenants(db.Table("alerts")) }

// IsFor reports whether the alert goes to a tenant's members or, if tenantID is 0, to the admins.
func (n *Notice) IsFor(tenantID int64) bool { return (&Webhook{TenantID: tenantID}).wants(&n.Alert) }
