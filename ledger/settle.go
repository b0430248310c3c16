package ledger

import (
	"context"

	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
)

// Receipt is a booked entry, and what is left after it.
type Receipt struct {
	rules.Receipt
	// InTxErr is the error from the caller's InTx.
	InTxErr error
}

// Settle ends a hold with its entry, and returns once that is on disk. If it returns ledger_unavailable,
// the entry is still booked as soon as the database is back: don't call it again. inTx may be nil.
func (l *Ledger) Settle(ctx context.Context, authorization *Authorization, outcome Outcome, inTx InTx) (Receipt, error) {
	s := newSettlement(authorization, outcome, inTx)
	settle := opOnAuthorization(authorization)
	settle.retryUntilDurable = true
	settle.apply = func(tx *tenantTx) error {
		if s.outcome.Discardable && settle.answered() {
			return newSettlement(authorization, discarded(s.outcome), nil).apply(tx)
		}
		return s.apply(tx)
	}
	if err := l.do(ctx, settle); err != nil {
		return Receipt{}, err
	}
	return s.receipt, nil
}

// discarded is the outcome of a call whose caller was given an error in place of its answer.
func discarded(outcome Outcome) Outcome {
	outcome.Failed = true
	outcome.Conversation = models.Conversation{}
	outcome.Notes = []models.Note{{Kind: models.NoteDiscarded}}
	return outcome
}

// settlement is an entry that is priced and encoded before it reaches the writer, which all calls share.
type settlement struct {
	authorization *Authorization
	outcome       Outcome
	entry         *models.Entry
	tried         bool
	inTx          InTx
	receipt       Receipt
}

func newSettlement(authorization *Authorization, outcome Outcome, inTx InTx) *settlement {
	s := &settlement{authorization: authorization, outcome: outcome, inTx: inTx}
	s.price()
	return s
}

func (s *settlement) price() {
	s.entry = s.authorization.Price(&s.outcome)
	s.entry.Detail.Encode()
}

func (s *settlement) apply(tx *tenantTx) error {
	if s.tried { // The earlier try has changed the entry, and was not stored.
		s.price()
	}
	s.tried = true
	booked, err := tx.tenant.Settle(s.authorization.Authorization, s.entry)
	if err != nil {
		return err
	}
	s.receipt = Receipt{Receipt: booked}
	tx.settled = append(tx.settled, s.authorization.Hold.ID)
	if !booked.Repeated {
		tx.tenant.Changes.Add(s.outcome.Conversation)
		tx.writeLater(s.inTx, &s.receipt.InTxErr)
	}
	return nil
}

// KeepConversation stores what a call leaves for later ones, if it was settled before that was known.
func (l *Ledger) KeepConversation(ctx context.Context, authorization *Authorization, conversation models.Conversation) error {
	return l.do(ctx, &op{tenantID: authorization.Hold.TenantID, apply: func(tx *tenantTx) error {
		tx.tenant.Changes.Add(conversation)
		return nil
	}})
}

// CacheHit books a $0 entry with what it saved. inTx may be nil.
func (l *Ledger) CacheHit(ctx context.Context, hit Hit, inTx InTx) (receipt Receipt, err error) {
	var waiting rules.Waiting
	err = l.inRun(ctx, hit.Run, true, func(tx *tenantTx) (err error) {
		receipt.Receipt, err = tx.tenant.CacheHit(&hit, &waiting)
		if err == nil {
			tx.writeLater(inTx, &receipt.InTxErr)
		}
		return err
	})
	return receipt, err
}
