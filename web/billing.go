package web

import "context"

type billingArea struct{}

func (a *App) openBilling(context.Context) error { return nil }

func (a *App) mountBilling(context.Context) error { return nil }
