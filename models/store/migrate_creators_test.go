package store_test

import (
	"testing"

	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/testkit"
)

func TestMigratingFindsWhoMadeEachKeyAndInvitation(t *testing.T) {
	data := testkit.Database(t)
	testkit.Must(t, store.WriteFormat(t.Context(), data, 11,
		`INSERT INTO people VALUES (1, 'both', 0, FALSE, TRUE, '', 0, 0), (2, 'both', 7, FALSE, TRUE, '', 0, 0), (3, 'new', 0, FALSE, TRUE, '', 0, 0)`,
		`INSERT INTO api_keys VALUES
			(1, 'h1', 'fc_admin_1', 'admin', 'ops', 0, '', FALSE, NULL, 1, 'both', 0),
			(2, 'h2', 'fc_tenant_2', 'tenant', '', 7, '', FALSE, NULL, 1, 'both', 0),
			(3, 'h3', 'fc_tenant_3', 'tenant', '', 7, '', FALSE, NULL, 1, 'both', 0),
			(4, 'h4', 'fc_service_4', 'service', '', 0, '', FALSE, NULL, 1, 'ops (fc_admin_1)', 0),
			(5, 'h5', 'fc_service_5', 'service', '', 0, '', FALSE, NULL, 1, 'FARECAP_ADMIN_KEY', 0)`,
		`INSERT INTO audits VALUES (1, 1, 'both', 'member', 7, 'key.create', 'fc_tenant_2', NULL), (2, 1, 'both', 'admin', 0, 'link.invitation', 'new', NULL)`,
		`INSERT INTO links VALUES ('l1', 'invitation', 3, NULL, FALSE, 9)`,
		`INSERT INTO alerts VALUES (1, 7, 'digest.needs_review', 'a', 'approved', '', FALSE, '', 1, TRUE, FALSE, FALSE),
			(2, 7, 'run.stuck', 'b', 'other', '', FALSE, '', 1, TRUE, FALSE, FALSE)`,
	))
	db := testkit.Open(t, data).Read
	for query, want := range map[string][]int64{
		"SELECT creator_id FROM api_keys ORDER BY id": {1, 2, 1, 1, 0},
		"SELECT creator_id FROM links":                {1},
		"SELECT id FROM alerts WHERE resolved":        {1},
	} {
		t.Run(query, func(t *testing.T) {
			var got []int64
			testkit.Must(t, db.Raw(query).Scan(&got).Error)
			testkit.Equal(t, query, got, want)
		})
	}
}
