package store

import (
	"context"
	"errors"
)

// WriteFormat makes a database as an earlier version would have, and runs the statements in it.
func WriteFormat(ctx context.Context, config Config, format int64, statements ...string) error {
	s := &Store{Postgres: config.URL != "", config: config, stop: func() {}}
	if err := s.connect(ctx); err != nil {
		return err
	}
	provider, err := migrator(s.Write, s.Postgres)
	if err == nil {
		_, err = provider.UpTo(ctx, format)
	}
	if err == nil {
		err = Setting[string]("greeting").Set(s.Write, "hello")
	}
	for _, statement := range statements {
		err = errors.Join(err, s.Write.Exec(statement).Error)
	}
	return errors.Join(err, s.openVault(ctx), s.Close())
}
