package web

import (
	"context"
	"time"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/email"
	"github.com/farecap/farecap/notify"
)

type emailArea struct {
	Email  *email.Service
	Mailer *auth.Mailer
	Notify *notify.Service
}

func (a *App) openEmail(ctx context.Context) error {
	a.Email = email.New(a.Store, a.Jobs, email.Config{Origin: a.origin()})
	a.Mailer = auth.NewMailer(a.Auth, a.Email, a.Jobs)
	a.Notify = &notify.Service{Store: a.Store, Auth: a.Auth, Email: a.Email, Tenants: a.Tenants, Reports: a.Reports, Workflows: a.Workflows}
	a.workers = append(a.workers, a.Notify.Run)
	return a.every(ctx, "email.prune", time.Hour, a.Email.Prune)
}
