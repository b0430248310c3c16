package configfile_test

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/configfile"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/test/testkit"
)

// secrets are the sample's variables. Each value contains "hush".
var secrets = map[string]string{
	"FARECAP_PROVIDER_KEY_LOCAL":            "sk-hush",
	"FARECAP_PROVIDER_HEADER_LOCAL__X_ORG":  "hush org",
	"FARECAP_PROVIDER_HEADER_LOCAL__X_TEAM": "hush team",
	"FARECAP_WEBHOOK_URL_OPS":               "http://127.0.0.1:1/hush",
	"FARECAP_WEBHOOK_SECRET_OPS":            "whsec_" + strings.Repeat("hush", 8),
	"FARECAP_WEBHOOK_URL_SLACK":             "http://127.0.0.1:1/services/hush",
}

type installation struct {
	t       *testing.T
	store   *store.Store
	service *configfile.Service
}

func newInstallation(t *testing.T) installation {
	st := testkit.Store(t, nil)
	return installation{t, st, configfile.New(st, catalog.Env{})}
}

// newSample returns an installation that has the sample file, and that file.
func newSample(t *testing.T) (installation, string) {
	text, err := os.ReadFile("testdata/farecap.yaml")
	testkit.Must(t, err)
	in := newInstallation(t)
	in.apply(string(text), secrets)
	return in, string(text)
}

func (in installation) try(file string, variables map[string]string, dryRun bool) (configfile.Report, error) {
	options := configfile.Options{Variable: func(name string) string { return variables[name] }, DryRun: dryRun}
	return in.service.Apply(in.t.Context(), models.Farecap, []byte(file), options)
}

func (in installation) apply(file string, variables map[string]string) configfile.Report {
	in.t.Helper()
	report, err := in.try(file, variables, false)
	testkit.Must(in.t, err)
	return report
}

func (in installation) export() string {
	in.t.Helper()
	text, err := in.service.Export(in.t.Context(), models.Farecap)
	testkit.Must(in.t, err)
	return string(text)
}

// state is all that an edit would leave a trace in.
func (in installation) state() string {
	var audits []store.Audit
	var generation, versions int64
	testkit.Must(in.t, in.store.Read.Order("id").Find(&audits).Error)
	testkit.Must(in.t, in.store.Read.Raw(store.SelectGeneration).Scan(&generation).Error)
	const sum = `SELECT SUM(version) FROM (SELECT version FROM providers UNION ALL SELECT version FROM overrides
		UNION ALL SELECT version FROM plans UNION ALL SELECT version FROM webhooks) AS items`
	testkit.Must(in.t, in.store.Read.Raw(sum).Scan(&versions).Error)
	return fmt.Sprint(in.export(), audits, generation, versions)
}

func (in installation) localProvider() catalog.ProviderSettings {
	providers, err := catalog.New(in.store, catalog.Env{}).StoredProviders(in.t.Context(), models.Farecap)
	testkit.Must(in.t, err)
	return providers["local"]
}

func TestAnExportAppliedAgainChangesNothing(t *testing.T) {
	in, sample := newSample(t)
	testkit.Equal(t, "the export of an empty installation after the file", in.export(), sample)
	before := in.state()

	testkit.Equal(t, "the report", in.apply(sample, secrets).String(), "No changes.")
	withoutSecrets := in.apply(sample, nil)
	testkit.Equal(t, "changes without the variables", len(withoutSecrets.Changes), 0)
	testkit.Equal(t, "the first note", withoutSecrets.Notes[0], `line 12: provider "local": FARECAP_PROVIDER_KEY_LOCAL is not set, so the stored api_key is kept.`)
	testkit.Equal(t, "the installation", in.state(), before)
}

func TestADryRunShowsWhatApplyingDoes(t *testing.T) {
	in, sample := newSample(t)
	before := in.state()
	file := strings.NewReplacer(
		`"49.5"`, "59", "    context_window: 128000\n", "", "        search: {}\n", "", "  slack:", "  new:",
	).Replace(sample)
	rotated := maps.Clone(secrets)
	rotated["FARECAP_PROVIDER_KEY_LOCAL"] = "sk-hush-2"
	rotated["FARECAP_WEBHOOK_URL_OPS"] = "http://127.0.0.1:1/hush-2"
	const difference = `~ provider "local"
    api_key: (changed)
~ model "meta/llama 3"
    context_window: 128000 -> (not set)
~ plan "für Teams"
    monthly_fee_usd: 49.5 -> 59
    policy.tool_costs.search: {} -> (not set)
~ webhook "ops"
    url: (changed)
+ webhook "new"
    url: (secret)
    secret: (secret)
    format: slack
  webhook "slack" is not in the file, and is kept.
`
	report, err := in.try(file, rotated, true)
	testkit.Must(t, err)
	testkit.Equal(t, "the dry run", report.String(), difference+"Dry run: 1 to add, 4 to change. Nothing was saved.")
	testkit.Equal(t, "the installation after it", in.state(), before)

	testkit.Equal(t, "the real run", in.apply(file, rotated).String(), difference+"Applied: 1 added, 4 changed.")
	testkit.Equal(t, "the key", in.localProvider().APIKey, "sk-hush-2")
	testkit.Equal(t, "a secret in the export or the audit log", strings.Contains(in.state(), "hush"), false)
	testkit.Equal(t, "the audit log has the fee", strings.Contains(in.state(), "plan.save für Teams [{monthly_fee_usd 49.5 59}"), true)

	in.apply(sample, secrets)
	testkit.Equal(t, "the export after undoing it", in.export(), strings.Replace(sample, "webhooks:\n", "webhooks:\n  new:\n    url: ${FARECAP_WEBHOOK_URL_NEW}\n    format: slack\n", 1))
}

func TestASecretIsRemovedOnlyOnPurpose(t *testing.T) {
	in, _ := newSample(t)
	const provider = "providers:\n  local:\n    protocol: openai\n    base_url: http://127.0.0.1:1/v1\n"
	in.apply(provider, nil)
	testkit.Equal(t, "the key that was left out", in.localProvider().APIKey, "sk-hush")
	testkit.Equal(t, "the headers that were left out", in.localProvider().Headers.Names(), []string{"X-Org", "X-Team"})

	in.apply(provider+"    api_key: ''\n    headers: {Authorization: 'Bearer ${TOKEN}'}\n", map[string]string{"TOKEN": "a${b}"})
	testkit.Equal(t, "the empty key", in.localProvider().APIKey, "")
	testkit.Equal(t, "the new headers", in.localProvider().Headers, catalog.Headers{"Authorization": "Bearer a${b}"})
}

func TestSimilarNamesGetTheirOwnVariables(t *testing.T) {
	in := newInstallation(t)
	names := []string{"eu-1", "eu_1", "EU-1", "東京", "大阪"}
	for _, name := range names {
		in.apply(fmt.Sprintf("providers: {%s: {protocol: openai, base_url: 'http://127.0.0.1:1', api_key: k}}", name), nil)
	}
	keyLines := map[string]bool{}
	for line := range strings.Lines(in.export()) {
		if strings.Contains(line, "api_key") {
			keyLines[line] = true
		}
	}
	testkit.Equal(t, "distinct variables", len(keyLines), len(names))
}

func TestARefusedFileNamesTheLineAndChangesNothing(t *testing.T) {
	in, _ := newSample(t)
	before := in.state()
	// Each file starts with four lines that would change something.
	const valid = "providers:\n  added:\n    protocol: openai\n    base_url: http://127.0.0.1:1\n"
	bomb := "plans:\n  p:\n    a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for level := 1; level < 12; level++ {
		bomb += fmt.Sprintf("    a%d: &a%d [%s]\n", level, level, strings.Repeat(fmt.Sprintf("*a%d,", level-1), 8))
	}
	for _, c := range []struct{ name, rest, want string }{
		{"an unknown section", "plan:\n  p:\n", `line 5: "plan" is not a known section`},
		{"an unknown field", "plans:\n  p:\n    policy:\n      max_usd: 1\n", `line 8: plan "p": policy.max_usd is not a known field.`},
		{"a version", "plans:\n  p:\n    version: 0\n", `line 7: plan "p": version is not a known field.`},
		{"a duplicate name", "  added: {}\n", `line 5: "added" is already on line 2.`},
		{"a duplicate field", "    protocol: gemini\n", `line 5: "protocol" is already on line 3.`},
		{"a missing variable", "    api_key: ${NO_KEY}\n", `line 5: provider "added": api_key needs the variable NO_KEY`},
		{"the export's variable with nothing stored", "    api_key: ${FARECAP_PROVIDER_KEY_ADDED}\n", "line 5: "},
		{"a mistyped variable for a stored secret", "webhooks:\n  ops:\n    url: ${OPS_URL}\n", `line 7: webhook "ops": url needs the variable OPS_URL`},
		{"a variable without braces", "    api_key: $KEY\n", "line 5: provider \"added\": api_key must refer to a variable as ${NAME}"},
		{"a variable in a plain field", "    region: ${REGION}\n", "line 5: provider \"added\": Only api_key"},
		{"an invalid key", "    api_key: hush hush\n", `line 5: provider "added": api_key must be at most`},
		{"an invalid signing secret", "webhooks:\n  ops:\n    secret: hush\n", `line 7: webhook "ops": secret must be whsec_`},
		{"an ambiguous amount", "plans:\n  p:\n    included_usd: 1,000\n", `line 7: plan "p": included_usd is not usable: "1,000" could mean`},
		{"a switch", "plans:\n  p:\n    prepaid: maybe\n", `line 7: plan "p": prepaid must be true or false.`},
		{"a count", "plans:\n  p:\n    file_storage_mib: 1.5\n", `line 7: plan "p": file_storage_mib must be a whole number.`},
		{"a check in a list", "models:\n  m:\n    providers:\n      - provider: added\n      - provider: none\n", `line 9: model "m": providers[1].provider must name`},
		{"a route to no model", "plans:\n  p:\n    policy:\n      routes:\n        a.b:\n          models: [none]\n", `line 10: plan "p": policy.routes.a.b.models names "none"`},
		{"two problems", "plans:\n  p: {fee: 1}\n  q: {fee: 1}\n", "known field.\nline 7: "},
		{"a list of items", "plans:\n  - name: p\n", "line 6: Write plans as a mapping"},
		{"a tab", "plans:\n\tp:\n", "line 6: found character that cannot start any token. Indent with spaces"},
		{"an emptied list", "plans:\n  p:\n    allowed_models:\n", `line 7: plan "p": allowed_models has no value.`},
		{"a tag", "    api_key: !ENV KEY\n", "line 5: Tags are not supported"},
		{"a second document", "---\nplans: {}\n", "line 5: A second document"},
		{"an alias of itself", "plans: &all\n  p: *all\n", "nested too deeply"},
		{"aliases that multiply", bomb, "expand to too much"},
		{"too many bytes", strings.Repeat("#", configfile.MaxBytes), "at most 4 MiB"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := in.try(valid+c.rest, nil, false)
			if message := fmt.Sprint(err); !strings.Contains(message, c.want) || strings.Contains(message, "hush") {
				t.Errorf("got %q, want %q", message, c.want)
			}
			testkit.Equal(t, "the installation", in.state(), before)
		})
	}
}

func TestAFileAsPeopleWriteItMeansTheSame(t *testing.T) {
	in := newInstallation(t)
	const clean = "plans:\n  pro:\n    monthly_fee_usd: \"1000.5\"\n    prepaid: true\n    policy:\n      max_tokens_per_run: 10000\n"
	in.apply(clean, nil)
	for name, file := range map[string]string{
		"saved by Windows":    "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"with markers":        "---\n" + clean + "---\n",
		"with empty sections": clean + "models:\nwebhooks: {}\n",
		"as JSON":             `{"plans": {"pro": {"monthly_fee_usd": 1000.50, "prepaid": true, "policy": {"max_tokens_per_run": 1e4}}}}`,
		"typed freely":        "plans:\n  pro:\n    monthly_fee_usd: $1,000.50\n    prepaid: Yes\n    policy: {max_tokens_per_run: 10_000}\n",
		"merged":              "plans:\n  pro:\n    prepaid: on\n    <<: [{prepaid: off, monthly_fee_usd: 1000.5}, {policy: {max_tokens_per_run: 10000}}]\n",
	} {
		t.Run(name, func(t *testing.T) { testkit.Equal(t, "changes", len(in.apply(file, nil).Changes), 0) })
	}
}

// A field that the API can set and the file can't would be lost between installations.
func TestTheFileHasEveryFieldThatTheAPISets(t *testing.T) {
	for change, exported := range map[reflect.Type]reflect.Type{
		reflect.TypeFor[catalog.ProviderChange](): reflect.TypeFor[catalog.ProviderSettings](),
		reflect.TypeFor[catalog.ModelChange]():    reflect.TypeFor[catalog.Settings](),
		reflect.TypeFor[tenants.PlanChange]():     reflect.TypeFor[tenants.PlanView](),
	} {
		for field := range change.Fields() {
			if _, found := exported.FieldByName(field.Name); !found && field.Name != "Version" && field.Name != "PriceLike" {
				t.Errorf("%s lacks %s", exported, field.Name)
			}
		}
	}
}
