package web

import "context"

type gatewayArea struct{}

func (a *App) openGateway(context.Context) error { return nil }
