package notify

import (
	"context"

	"github.com/farecap/farecap/email"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/views"
)

// closedStatement is a row of the statements table, which has only closed ones.
type closedStatement struct {
	ID, TenantID int64
	PeriodStart  models.Time
}

func (s *Service) dispatchStatements(ctx context.Context) error {
	for {
		var rows []closedStatement
		query := s.Store.Read.WithContext(ctx).Table("statements").Select("id, tenant_id, period_start")
		err := query.Where("NOT emailed").Order("id").Limit(rowsPerRead).Scan(&rows).Error
		if err != nil || len(rows) == 0 {
			return err
		}
		mailings := map[int64]mailing{}
		for _, row := range rows {
			mailings[row.ID], err = s.statementMailing(ctx, row)
			if err != nil {
				return err
			}
		}
		if err = s.queue(ctx, "statements", mailings); err != nil {
			return err
		}
	}
}

func (s *Service) statementMailing(ctx context.Context, row closedStatement) (mailing, error) {
	people, err := s.subscribers(ctx, row.TenantID, views.StatementTopic)
	if err != nil || len(people) == 0 {
		return mailing{}, err
	}
	terms, err := s.Tenants.Terms(ctx, row.TenantID)
	if err != nil {
		return mailing{}, err
	}
	asMember := models.Actor{Kind: models.Member, TenantID: row.TenantID, ReadOnly: true} // So that it has no cost to show.
	statement, err := s.Reports.Statement(ctx, asMember, terms, row.PeriodStart)
	if err != nil {
		return mailing{}, err
	}
	return mailing{kind: email.Statement, tenantID: row.TenantID, content: views.StatementEmail(terms, statement.InCents()), recipients: people}, nil
}
