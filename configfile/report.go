package configfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/farecap/farecap/models/store"
)

// Report is what applying a file did, or on a dry run would do. It holds no secret.
type Report struct {
	DryRun  bool         `json:"dry_run"`
	Changes []ItemChange `json:"changes"`
	LeftOut []ItemName   `json:"left_out" doc:"What the installation has and the file doesn't. It is kept"`
	Notes   []string     `json:"notes" doc:"Secrets that were kept because their variable is not set, and warnings about plans"`
}

// ItemName names a provider, a model, a plan or a webhook.
type ItemName struct {
	Kind Kind   `json:"kind" enum:"provider,model,plan,webhook"`
	Name string `json:"name"`
}

// ItemChange is an item that is new, or that differs from what was stored.
type ItemChange struct {
	ItemName
	Created bool          `json:"created"`
	Fields  store.Changes `json:"fields" doc:"Of a new item, those that differ from the defaults"`
}

func (a *application) report(items map[Kind][]*item, audits []store.Audit, dryRun bool) Report {
	report := Report{DryRun: dryRun, Notes: a.notes}
	stored := a.storedNames()
	for _, audit := range audits {
		name := ItemName{Kind(strings.TrimSuffix(audit.Action, ".save")), audit.Subject}
		report.Changes = append(report.Changes, ItemChange{ItemName: name, Created: !stored[name], Fields: audit.Changes})
	}
	for _, kind := range kinds {
		for _, it := range items[kind] {
			delete(stored, ItemName{kind, it.name})
		}
	}
	report.LeftOut = slices.SortedFunc(maps.Keys(stored), func(a, b ItemName) int {
		return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), strings.Compare(a.Name, b.Name))
	})
	return report
}

func (in *installation) storedNames() map[ItemName]bool {
	names := map[ItemName]bool{}
	addNames(names, Provider, in.providers)
	addNames(names, Model, in.models)
	addNames(names, Plan, in.plans)
	addNames(names, Webhook, in.webhooks)
	return names
}

func addNames[T any](names map[ItemName]bool, kind Kind, stored map[string]T) {
	for name := range stored {
		names[ItemName{kind, name}] = true
	}
}

// String is the report for a terminal.
func (r Report) String() string {
	var lines []string
	var created int
	for _, change := range r.Changes {
		lines = append(lines, change.lines()...)
		if change.Created {
			created++
		}
	}
	for _, name := range r.LeftOut {
		lines = append(lines, fmt.Sprintf("  %s %q is not in the file, and is kept.", name.Kind, name.Name))
	}
	lines = append(lines, r.Notes...)
	changed := len(r.Changes) - created
	switch {
	case len(r.Changes) == 0:
		lines = append(lines, "No changes.")
	case r.DryRun:
		lines = append(lines, fmt.Sprintf("Dry run: %d to add, %d to change. Nothing was saved.", created, changed))
	default:
		lines = append(lines, fmt.Sprintf("Applied: %d added, %d changed.", created, changed))
	}
	return strings.Join(lines, "\n")
}

func (c ItemChange) lines() []string {
	sign := "~"
	if c.Created {
		sign = "+"
	}
	lines := []string{fmt.Sprintf("%s %s %q", sign, c.Kind, c.Name)}
	for _, field := range c.Fields {
		after := cmp.Or(field.After, "(not set)")
		switch {
		case c.Created && field.After == store.SecretChanged:
			after = "(secret)"
		case !c.Created && field.After != store.SecretChanged && field.After != store.SecretRemoved:
			after = cmp.Or(field.Before, "(not set)") + " -> " + after
		}
		lines = append(lines, "    "+field.Field+": "+after)
	}
	return lines
}
