package demo

import (
	"context"

	"github.com/farecap/farecap/auth"
)

// addKeys makes the keys that such a company would have.
func (d *Demo) addKeys(ctx context.Context) error {
	for _, request := range []auth.KeyRequest{
		{Kind: auth.ServiceKey, Name: "Production backend"},
		{Kind: auth.PortalKey, Name: "Billing page in our app"},
		{Kind: auth.TenantKey, Name: "Dispute agent", Tenant: d.terms[agentTenant]},
		{Kind: auth.TenantKey, Name: "Research notebooks", Tenant: d.terms[digestTenant]},
	} {
		_, secret, err := d.app.Auth.CreateKey(ctx, admin, request)
		if err != nil {
			return err
		}
		d.keys = append(d.keys, secret)
	}
	return nil
}

func (d *Demo) useKeys(ctx context.Context) error {
	for _, secret := range d.keys {
		if _, err := d.app.Auth.Authenticate(ctx, secret); err != nil {
			return err
		}
	}
	return d.app.Auth.SaveUse(ctx)
}
