package web

import "context"

type workflowsArea struct{}

func (a *App) openWorkflows(context.Context) error { return nil }

func (a *App) mountWorkflows(context.Context) error { return nil }
