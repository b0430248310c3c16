package billing

import (
	"crypto/sha256"
	"fmt"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

const identifierPrefix = "farecap_"

// cursor is how far a tenant's entries have been put into batches and exclusions, in one mode.
//
// Invariant: owed − credits − exclusions = unclaimed + Carry + standing batches − credit sent to Stripe.
type cursor struct {
	models.Versioned
	TenantID int64
	Live     bool
	// Seq, At, Owed and Credited are the account's readings as far as they are claimed.
	Seq            int64
	At             models.Time
	Owed, Credited budget.Money
	// Carry goes into the next batch. Below zero, it is credit.
	Carry budget.Money
	// Identifier is the last batch's, from which the next one's follows.
	Identifier string
}

func (cursor) TableName() string { return "billing_cursors" }

// nextIdentifier derives an identifier from the one before. A database restored from a backup thus repeats
// the identifiers that it has forgotten, and Stripe refuses them even while its summaries lag.
func nextIdentifier(previous string) string {
	digest := sha256.Sum256([]byte(previous))
	return fmt.Sprintf("%s%x", identifierPrefix, digest[:16])
}
