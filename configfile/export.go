package configfile

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/farecap/farecap/alerts"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/tenants"
)

const heading = "Farecap's configuration. Preview it with `farecap apply --dry-run FILE`.\n" +
	"Each ${NAME} is a secret, which is read from the environment variable of that name."

// Export returns the installation's configuration as YAML, without its secrets. The same configuration gives the same bytes.
func (s *Service) Export(ctx context.Context, actor models.Actor) ([]byte, error) {
	var in *installation
	err := s.store.ReadTogether(ctx, func(st *store.Store) (err error) {
		in, err = s.load(ctx, actor, st)
		return err
	})
	if err != nil {
		return nil, err
	}
	root := &yaml.Node{Kind: yaml.MappingNode}
	err = errors.Join(
		addSection(root, Provider, in.providers, exportProvider),
		addSection(root, Model, in.models, func(_ string, settings catalog.Settings) catalog.Settings { return settings }),
		addSection(root, Plan, in.plans, func(_ string, plan models.Plan) tenants.PlanView { return tenants.ViewPlan(plan) }),
		addSection(root, Webhook, in.webhooks, exportWebhook),
	)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(&yaml.Node{Kind: yaml.DocumentNode, HeadComment: heading, Content: []*yaml.Node{root}}), encoder.Close())
	return text.Bytes(), err
}

func exportProvider(name string, settings catalog.ProviderSettings) providerItem {
	item := providerItem{ProviderSettings: settings}
	if settings.APIKey != "" {
		item.KeyText = new(reference(providerKeyVariable(name)))
	}
	if len(settings.Headers) > 0 {
		item.HeaderTexts = catalog.Headers{}
	}
	for header := range settings.Headers {
		item.HeaderTexts[header] = reference(providerHeaderVariable(name, header))
	}
	return item
}

// exportWebhook treats every address as a secret, as nothing tells which of them hold a token.
func exportWebhook(name string, hook alerts.Webhook) webhookItem {
	item := webhookItem{URL: new(reference(webhookURLVariable(name))), Format: hook.Format, Events: hook.Events}
	if hook.Format != alerts.Slack { // Slack checks no signature.
		item.Secret = new(reference(webhookSecretVariable(name)))
	}
	return item
}

// addSection writes items with the field names and the exact amounts of their JSON.
func addSection[Stored, Item any](root *yaml.Node, kind Kind, stored map[string]Stored, export func(name string, stored Stored) Item) error {
	section := &yaml.Node{Kind: yaml.MappingNode}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		text, err := json.Marshal(export(name, stored[name]), json.Deterministic(true))
		if err != nil {
			return err
		}
		section.Content = append(section.Content, textNode(name), nodeOf(gjson.ParseBytes(text), "name", "version"))
	}
	root.Content = append(root.Content, textNode(kind.section()), section)
	return nil
}

// nodeOf converts JSON to YAML, leaving out some of its top-level fields.
func nodeOf(value gjson.Result, omitted ...string) *yaml.Node {
	switch {
	case value.IsObject():
		node := &yaml.Node{Kind: yaml.MappingNode}
		for name, member := range value.ForEach {
			if !slices.Contains(omitted, name.Str) {
				node.Content = append(node.Content, textNode(name.Str), nodeOf(member))
			}
		}
		return node
	case value.IsArray():
		node := &yaml.Node{Kind: yaml.SequenceNode}
		for _, element := range value.Array() {
			node.Content = append(node.Content, nodeOf(element))
		}
		return node
	case value.Type == gjson.String:
		return textNode(value.Str)
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: value.Raw}
}

func textNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if text == "<<" { // Unquoted, it would be read as a merge.
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
