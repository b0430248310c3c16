package ledger

import (
	"errors"

	"gorm.io/gorm"
)

// extra is a caller's own writes, and where to put their failure.
type extra struct {
	write  func(*gorm.DB) error
	failed *error
}

// alsoLater has a caller's writes made at the end of the commit, together with the other callers'.
func (c *commit) alsoLater(write func(*gorm.DB) error, failed *error) {
	if write != nil {
		c.extras = append(c.extras, extra{write, failed})
	}
}

// writeExtras uses one savepoint for all. Only if that fails does each get its own, to find whose fault it was.
func (c *commit) writeExtras() error {
	if len(c.extras) == 0 {
		return nil
	}
	failed := c.also(func(tx *gorm.DB) error {
		for _, one := range c.extras {
			if err := one.write(tx); err != nil {
				return err
			}
		}
		return nil
	})
	if failed != nil {
		for _, one := range c.extras {
			*one.failed = c.also(one.write)
		}
	}
	return c.tx.Error
}

// also runs a caller's writes under a savepoint, so that their failure undoes nothing else.
func (c *commit) also(write func(*gorm.DB) error) error {
	// GORM's own nested transactions never release their savepoints, and each open one slows every write.
	if err := c.exec("SAVEPOINT also"); err != nil {
		return err
	}
	err := write(c.tx.Session(&gorm.Session{NewDB: true}))
	if err != nil {
		err = errors.Join(err, c.exec("ROLLBACK TO also"))
	}
	return errors.Join(err, c.exec("RELEASE also"))
}

// exec runs a statement whose failure leaves the transaction in doubt, and so must fail the commit.
func (c *commit) exec(statement string) error {
	_, err := c.tx.Statement.ConnPool.ExecContext(c.ctx, statement)
	return c.tx.AddError(err)
}
