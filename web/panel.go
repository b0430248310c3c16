package web

import "context"

type panelArea struct{}

func (a *App) openPanel(context.Context) error { return nil }
