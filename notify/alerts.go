package notify

import (
	"context"
	"slices"

	"github.com/farecap/farecap/alerts"
	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/email"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/views"
)

func (s *Service) dispatchAlerts(ctx context.Context) error {
	for {
		var notices []alerts.Notice
		err := alerts.Notices(s.Store.Read.WithContext(ctx)).Where("NOT emailed").Order("alerts.id").Limit(rowsPerRead).Scan(&notices).Error
		if err != nil || len(notices) == 0 {
			return err
		}
		mailings := map[int64]mailing{}
		for _, notice := range notices {
			mailings[notice.ID], err = s.alertMailing(ctx, &notice)
			if err != nil {
				return err
			}
		}
		if err = s.queue(ctx, "alerts", mailings); err != nil {
			return err
		}
	}
}

func (s *Service) alertMailing(ctx context.Context, notice *alerts.Notice) (mailing, error) {
	topics := []auth.Topic{auth.Topic(notice.Type)}
	if notice.Type == models.DigestReview { // Whoever expects the digest must hear why it has not come.
		topics = append(topics, auth.Topic(models.DigestReady))
	}
	people, err := s.subscribers(ctx, notice.TenantID, topics...)
	people = slices.DeleteFunc(people, func(person auth.Person) bool { return !notice.IsFor(person.TenantID) })
	if err != nil || len(people) == 0 {
		return mailing{}, err
	}
	result := mailing{kind: email.Alert, tenantID: notice.TenantID, content: views.AlertEmail(notice), recipients: people}
	if slices.Contains(balanceAlerts, notice.Type) {
		result.kind = email.BalanceAlert
	}
	if notice.Type != models.DigestReady {
		return result, nil
	}
	terms, err := s.Tenants.Terms(ctx, notice.TenantID)
	if err != nil {
		return mailing{}, err
	}
	digest, err := s.Workflows.Result(ctx, models.Farecap, terms, notice.Run)
	if models.Is(err, models.NotFound) { // It has been erased since.
		return mailing{}, nil
	}
	result.kind = email.Digest
	result.content = views.DigestEmail(terms, &digest.Run)
	return result, err
}
