package store_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/testkit"
)

func defaultPlan(t *testing.T, s *store.Store) models.Plan {
	t.Helper()
	plan, err := store.First[models.Plan](s.Read.Where("name = ?", models.DefaultPlan), "plan")
	testkit.Must(t, err)
	return plan
}

func save(s *store.Store, plan models.Plan) error {
	edit := store.Edit{Action: "plan.save", Subject: plan.Name, Refresh: true}
	return s.Change(context.Background(), models.Farecap, edit, func(tx *gorm.DB) error { return store.Put(tx, &plan) })
}

func TestAStaleEditIsRefusedAndNotAudited(t *testing.T) {
	s := testkit.Store(t, nil)
	first := defaultPlan(t, s)
	second := defaultPlan(t, s)
	first.MonthlyFee = testkit.USD("149")
	second.MonthlyFee = testkit.USD("1")

	testkit.Must(t, save(s, first))
	testkit.Refused(t, save(s, second), models.Conflict)

	testkit.Equal(t, "fee", defaultPlan(t, s).MonthlyFee, testkit.USD("149"))
	var audits []store.Audit
	testkit.Must(t, s.Read.Find(&audits).Error)
	testkit.Equal(t, "audit rows", len(audits), 1)
}

func TestAnEditOutdatesCachesInEveryProcess(t *testing.T) {
	config := testkit.Database(t)
	editor := testkit.Open(t, config)
	other := testkit.Open(t, config)
	var loads atomic.Int64
	feeIn := func(s *store.Store) func() string {
		cache := store.NewCache(s, func(context.Context, int) (string, error) {
			loads.Add(1)
			return defaultPlan(t, s).MonthlyFee.String(), nil
		})
		return func() string {
			fee, err := cache.Get(t.Context(), 1)
			testkit.Must(t, err)
			return fee
		}
	}
	here, there := feeIn(editor), feeIn(other)
	testkit.Equal(t, "before", []string{here(), here(), there()}, []string{"0", "0", "0"})
	testkit.Equal(t, "loads", loads.Load(), 2)

	plan := defaultPlan(t, editor)
	plan.MonthlyFee = testkit.USD("5")
	testkit.Must(t, save(editor, plan))

	testkit.Equal(t, "at once, where it was made", here(), "5")
	testkit.Eventually(t, "the other process sees it", func() bool { return there() == "5" })
}

func TestAnotherSecretIsRefused(t *testing.T) {
	config := testkit.Database(t)
	sealed := testkit.Open(t, config).Vault.Seal("sk-provider")
	opened, err := testkit.Open(t, config).Vault.Open(sealed)
	testkit.Must(t, err)
	testkit.Equal(t, "secret after a restart", opened, "sk-provider")

	config.Secret = "not the secret that made it"
	if _, err = store.Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), "FARECAP_SECRET") {
		t.Fatalf("got %v", err)
	}
}

func TestANewerDatabaseIsRefused(t *testing.T) {
	config := testkit.Database(t)
	testkit.Must(t, testkit.Open(t, config).Write.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)").Error)
	if _, err := store.Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), "newer version") {
		t.Fatalf("got %v", err)
	}
}

func TestASearchIgnoresCaseInAnyAlphabet(t *testing.T) {
	s := testkit.Store(t, nil)
	plan := defaultPlan(t, s)
	plan.Name = "Équipe ØST 100% Москва"
	testkit.Must(t, save(s, plan))
	for text, want := range map[string]int64{
		"équipe øst": 1, "E\u0301QUIPE": 1, "москВА": 1, "0% м": 1, "equipe": 0, "é%м": 0, "'\x00\xff": 0,
	} {
		t.Run(text, func(t *testing.T) {
			var found int64
			testkit.Must(t, store.Matching(s.Read.Model(&models.Plan{}), text, "name").Count(&found).Error)
			testkit.Equal(t, text, found, want)
		})
	}
}
