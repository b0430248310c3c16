package auth

import (
	"context"
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/idna"
	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
)

const maxSSODomains = 1000

// SSODomain lets the people whose addresses are at a domain sign in as members of a tenant.
type SSODomain struct {
	Domain string `json:"domain" doc:"Such as acme.com. Its subdomains are not included."`
	Tenant string `json:"tenant" doc:"The tenant's id"`
}

// asciiDomain returns the one spelling of a domain, or nothing if it is not one.
func asciiDomain(typed string) string {
	domain, err := idna.Lookup.ToASCII(typed)
	if err != nil || !strings.Contains(strings.Trim(domain, "."), ".") {
		return ""
	}
	return domain
}

// resolveDomains normalises the domains, and finds their tenants.
func (c *ssoConfig) resolveDomains(tx *gorm.DB) error {
	if len(c.Domains) > maxSSODomains {
		return models.Invalid("domains", "may list at most %d domains", maxSSODomains)
	}
	typed := c.Domains
	c.Domains = nil
	c.TenantIDs = map[string]int64{}
	for _, entry := range typed {
		domain := asciiDomain(strings.TrimPrefix(strings.TrimSpace(entry.Domain), "@"))
		slug := strings.TrimSpace(entry.Tenant)
		if domain == "" || models.CheckName("tenant", slug) != nil {
			return models.Invalid("domains", "must pair a domain such as acme.com with a tenant's id, which %.80q does not", strings.TrimSpace(entry.Domain+" "+slug))
		}
		var tenantID int64
		if err := tx.Table("tenants").Select("id").Where("slug = ? AND closed = 0", slug).Scan(&tenantID).Error; err != nil {
			return err
		}
		switch earlier := c.TenantIDs[domain]; {
		case tenantID == 0:
			return models.Invalid("domains", "names %q, which is not the id of an open tenant", slug)
		case earlier == 0:
			c.TenantIDs[domain] = tenantID
			c.Domains = append(c.Domains, SSODomain{Domain: domain, Tenant: slug})
		case earlier != tenantID:
			return models.Invalid("domains", "gives %s to two tenants", domain)
		}
	}
	return nil
}

// tenantOf returns the id of the tenant that has an address's domain, or 0.
func (c *ssoConfig) tenantOf(email string) int64 {
	return c.TenantIDs[asciiDomain(email[strings.LastIndex(email, "@")+1:])]
}

// covers reports whether single sign-on is a way into a person's account.
func (c *ssoConfig) covers(person Person) bool {
	return c.Enabled() && (person.TenantID == 0 || c.tenantOf(person.Email) == person.TenantID)
}

// refusesPassword leaves their passwords to members who have no other way in.
func (c *ssoConfig) refusesPassword(person Person) bool { return c.PasswordsOff && c.covers(person) }

func passwordsAreOff() error {
	return models.Errorf(models.Conflict, "Passwords are switched off for this account. Use single sign-on.")
}

// PasswordIsOff reports whether a person must use single sign-on in place of a password.
func (s *Service) PasswordIsOff(ctx context.Context, person Person) (bool, error) {
	config, err := loadSSO(s.read(ctx))
	return config.refusesPassword(person), err
}

// eraseSSO forgets a closed tenant's domains, and whom it removed.
func eraseSSO(tx *gorm.DB, tenantID int64) error {
	if err := tx.Where("tenant_id = ? AND tenant_id <> 0", tenantID).Delete(&removedPerson{}).Error; err != nil {
		return err
	}
	config, err := loadSSO(tx)
	if err != nil || !slices.Contains(slices.Collect(maps.Values(config.TenantIDs)), tenantID) {
		return err
	}
	config.Version++
	config.Domains = slices.DeleteFunc(config.Domains, func(entry SSODomain) bool { return config.TenantIDs[entry.Domain] == tenantID })
	maps.DeleteFunc(config.TenantIDs, func(_ string, id int64) bool { return id == tenantID })
	return ssoSetting.Set(tx, config)
}
