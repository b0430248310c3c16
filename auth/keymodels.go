package auth

import (
	"context"

	"github.com/farecap/farecap/models"
)

// checkModels refuses a list with a model that the key could not call, since a key can't be corrected later.
func (s *Service) checkModels(ctx context.Context, request KeyRequest) error {
	if s.FindModel == nil {
		return nil
	}
	for _, name := range request.AllowedModels {
		err := s.FindModel(ctx, name)
		switch {
		case models.Is(err, models.UnknownModel):
			return models.Invalid("allowed_models", "names %q, which is not a model with a price and a provider. Check its spelling, and name models rather than routes", name)
		case err != nil:
			return err
		case request.Tenant != nil && !request.Tenant.Plan.Allows(name):
			return models.Invalid("allowed_models", "names %q, which the tenant's plan doesn't allow", name)
		}
	}
	return nil
}
