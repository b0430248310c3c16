package configfile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/farecap/farecap/alerts"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/tenants"
)

// maxProblems is how many of a file's problems an error lists.
const maxProblems = 20

// Options say how a file is applied.
type Options struct {
	// Variable returns a variable's value, or nothing if it is not set.
	Variable func(name string) string
	DryRun   bool
}

// application is one file being applied.
type application struct {
	*installation
	variable     func(name string) string
	notes        []string
	replaceModel func(name string, settings catalog.Settings) error
}

// Apply makes the installation match a file's items, in one transaction, and deletes nothing. If any item is
// refused nothing changes, and the error has a line for each problem.
func (s *Service) Apply(ctx context.Context, actor models.Actor, file []byte, options Options) (Report, error) {
	if err := actor.RequireAdmin(); err != nil {
		return Report{}, err
	}
	items, err := readItems(file)
	if err != nil {
		return Report{}, err
	}
	if options.DryRun {
		ctx = store.DryRun(ctx)
	}
	a := &application{variable: options.Variable}
	audits, err := s.store.ChangeTogether(ctx, func(st *store.Store) (err error) {
		a.installation, err = s.load(ctx, actor, st)
		if err != nil {
			return err
		}
		a.replaceModel = a.catalog.ModelReplacer(ctx, actor)
		return a.saveAll(ctx, items)
	})
	if err != nil {
		return Report{}, err
	}
	return a.report(items, audits, options.DryRun), nil
}

// saveAll goes on after a problem, to report the others too, but skips the kinds that depend on the refused item.
func (a *application) saveAll(ctx context.Context, items map[Kind][]*item) error {
	savers := map[Kind]func(context.Context, *item) error{Provider: a.saveProvider, Model: a.saveModel, Plan: a.savePlan, Webhook: a.saveWebhook}
	var problems []string
	for _, kind := range kinds {
		if len(problems) > 0 && kind != Webhook {
			continue
		}
		for _, it := range items[kind] {
			err := savers[kind](ctx, it)
			if models.Is(err, models.Internal) {
				return err
			}
			problems = append(problems, problemsOf(it, err)...)
		}
	}
	if len(problems) == 0 {
		return nil
	}
	if more := len(problems) - maxProblems; more > 0 {
		problems = append(problems[:maxProblems], fmt.Sprintf("There are %d more problems.", more))
	}
	return models.Errorf(models.InvalidValue, "%s", strings.Join(problems, "\n"))
}

func problemsOf(it *item, err error) (problems []string) {
	for _, fault := range models.FieldErrors(err) {
		problems = append(problems, it.at(fault.Field, fault.Message))
	}
	if err != nil && len(problems) == 0 {
		problems = append(problems, it.at("", models.AsError(err).Message))
	}
	return problems
}

func (a *application) saveProvider(ctx context.Context, it *item) error {
	given, err := decode[providerItem](it)
	if err != nil {
		return err
	}
	stored := a.providers[it.name]
	settings := given.ProviderSettings
	settings.APIKey, err = a.resolve(it, secretField{"api_key", given.KeyText, providerKeyVariable(it.name), stored.APIKey})
	errs := []error{err}
	settings.Headers = stored.Headers
	if given.HeaderTexts != nil {
		settings.Headers = catalog.Headers{}
	}
	for _, header := range slices.Sorted(maps.Keys(given.HeaderTexts)) {
		secret := secretField{"headers." + header, new(given.HeaderTexts[header]), providerHeaderVariable(it.name, header), stored.Headers[header]}
		settings.Headers[header], err = a.resolve(it, secret)
		errs = append(errs, err)
	}
	if err = errors.Join(errs...); err != nil {
		return err
	}
	return a.catalog.ReplaceProvider(ctx, a.actor, it.name, settings)
}

func (a *application) saveModel(_ context.Context, it *item) error {
	settings, err := decode[catalog.Settings](it)
	if err != nil {
		return err
	}
	return a.replaceModel(it.name, settings)
}

func (a *application) savePlan(ctx context.Context, it *item) error {
	change, err := decode[tenants.PlanChange](it)
	if err != nil {
		return err
	}
	if change.Version != nil {
		return models.Invalid("version", "is not a known field")
	}
	plan, err := a.tenants.ReplacePlan(ctx, a.actor, it.name, change)
	if err != nil || plan.Version == a.plans[it.name].Version {
		return err
	}
	warnings, err := a.tenants.PlanWarnings(ctx, a.actor, &plan)
	for _, warning := range warnings {
		a.notes = append(a.notes, it.at("allowed_models", warning))
	}
	return err
}

func (a *application) saveWebhook(ctx context.Context, it *item) error {
	given, err := decode[webhookItem](it)
	if err != nil {
		return err
	}
	stored := a.webhooks[it.name]
	url, urlErr := a.resolve(it, secretField{"url", given.URL, webhookURLVariable(it.name), stored.URL})
	secret, err := a.resolve(it, secretField{"secret", given.Secret, webhookSecretVariable(it.name), stored.Secret})
	if err = errors.Join(urlErr, err); err != nil {
		return err
	}
	change := alerts.Change{URL: models.Set(url), Secret: models.Set(secret), Format: models.Set(given.Format), Events: models.Set(given.Events)}
	_, err = a.alerts.SaveWebhook(ctx, a.actor, nil, it.name, change)
	return err
}
