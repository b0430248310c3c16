package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// MovedFile marks a data folder whose SQLite database has been moved to PostgreSQL.
const MovedFile = "moved-to-postgresql"

// MoveTo is CopyTo, after which the SQLite database is refused: whatever it spent or billed would be unknown to the
// other. The mark is made first, so that no crash leaves both in use.
func (s *Store) MoveTo(ctx context.Context, address string) error {
	mark := filepath.Join(s.config.Dir, MovedFile)
	const note = "This folder's SQLite database was moved to PostgreSQL. Farecap refuses to open it while this file is here.\n"
	if err := os.WriteFile(mark, []byte(note), 0o600); err != nil {
		return err
	}
	syncFolderOf(mark)
	if err := s.CopyTo(ctx, address); err != nil {
		return errors.Join(err, os.Remove(mark))
	}
	return nil
}

func (c Config) refuseIfMoved() error {
	mark := filepath.Join(c.Dir, MovedFile)
	if _, err := os.Stat(mark); err != nil {
		return nil
	}
	return fmt.Errorf("the database in %s was already moved to PostgreSQL: name that with --database-url "+
		"(to go back to the data as it was before the move, delete %s)", c.Dir, mark)
}
