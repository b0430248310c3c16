package demo

import (
	"context"

	"github.com/farecap/farecap/auth"
)

// addKeys makes the keys that such a company would have. Their secrets are thrown away.
func (d *Demo) addKeys(ctx context.Context) error {
	for _, request := range []auth.KeyRequest{
		{Kind: auth.ServiceKey, Name: "Production backend"},
		{Kind: auth.PortalKey, Name: "Billing page in our app"},
		{Kind: auth.TenantKey, Name: "Dispute agent", Tenant: d.terms[agentTenant]},
		{Kind: auth.TenantKey, Name: "Research notebooks", Tenant: d.terms[digestTenant]},
	} {
		if _, _, err := d.app.Auth.CreateKey(ctx, admin, request); err != nil {
			return err
		}
	}
	return nil
}
