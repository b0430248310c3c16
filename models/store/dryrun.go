package store

import (
	"context"
	"errors"
)

// ErrDryRun is what a Change returns in place of success under DryRun.
var ErrDryRun = errors.New("this was a dry run")

type dryRunKey struct{}

// DryRun returns a context under which every Change makes its checks, and is then rolled back.
func DryRun(ctx context.Context) context.Context { return context.WithValue(ctx, dryRunKey{}, true) }

func isDryRun(ctx context.Context) bool { return ctx.Value(dryRunKey{}) != nil }
