package web

import "context"

type apiArea struct{}

func (a *App) openAPI(context.Context) error { return nil }
