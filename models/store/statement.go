package store

import (
	"database/sql"
	"errors"
	"math/bits"
	"slices"
	"strings"

	"gorm.io/gorm"
)

// BatchSize is how many ids or rows to put in one statement. It is within every database's limit on parameters,
// and keeps no other writer waiting for long.
const BatchSize = 500

// maxRows is the most rows in one Statement. Statements come in powers of two only, so that the
// drivers have few to keep prepared.
const maxRows = 128

// Statement is SQL over a list of rows, run on a GORM transaction without GORM's query builder,
// which costs more than the database does on a call's path. One goroutine may use it at a time.
type Statement[T any] struct {
	// The SQL is Head, then Row once for each, then Tail.
	Head, Row, Tail string
	Bind            func(args []any, row T) []any
	// Repeatable says that a row may be given twice, so that one statement will do for any count.
	Repeatable bool

	texts map[int]string
	args  []any
}

// Row is the current row of a result.
type Row interface{ Scan(into ...any) error }

// ByID is a statement with a list of ids between its head and its tail.
func ByID(head, tail string) *Statement[int64] {
	bind := func(args []any, id int64) []any { return append(args, id) }
	return &Statement[int64]{Head: head, Row: "?", Tail: tail, Bind: bind, Repeatable: true}
}

// Exec runs it as a query: SQLite's driver binds a query's values in one call into C, and an Exec's in one each.
func (s *Statement[T]) Exec(tx *gorm.DB, rows []T) error { return s.Query(tx, rows, nil) }

// Query calls scan for each row of the result.
func (s *Statement[T]) Query(tx *gorm.DB, rows []T, scan func(Row) error) error {
	for len(rows) > 0 {
		size := min(1<<(bits.Len(uint(len(rows)))-1), maxRows)
		if s.Repeatable && size < min(len(rows), maxRows) {
			size *= 2
		}
		s.args = s.args[:0]
		for index := range size {
			s.args = s.Bind(s.args, rows[min(index, len(rows)-1)])
		}
		if err := s.run(tx, size, scan); err != nil {
			return err
		}
		rows = rows[min(size, len(rows)):]
	}
	return nil
}

func (s *Statement[T]) run(tx *gorm.DB, size int, scan func(Row) error) error {
	result, err := tx.Statement.ConnPool.QueryContext(tx.Statement.Context, s.text(tx, size), s.args...)
	if err != nil {
		return err
	}
	return scanAll(result, scan)
}

func scanAll(rows *sql.Rows, scan func(Row) error) (err error) {
	for err == nil && rows.Next() {
		err = scan(rows)
	}
	return errors.Join(err, rows.Err(), rows.Close())
}

func (s *Statement[T]) text(tx *gorm.DB, rows int) string {
	if text, built := s.texts[rows]; built {
		return text
	}
	text := placeholders(tx, s.Head+strings.Join(slices.Repeat([]string{s.Row}, rows), ",")+s.Tail)
	if s.texts == nil {
		s.texts = map[int]string{}
	}
	s.texts[rows] = text
	return text
}
