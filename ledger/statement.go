package ledger

import (
	"database/sql"
	"errors"
	"math/bits"
	"reflect"
	"slices"
	"strings"
	"sync"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/farecap/farecap/models/store"
)

// mostRows is the most rows in one statement. Statements come in powers of two only, so that the
// drivers have few to keep prepared.
const mostRows = 128

// statement is SQL over a list of rows, run on a GORM transaction without GORM's query builder,
// which costs more than the database does here.
type statement[T any] struct {
	// head, then row once for each, then tail.
	head, row, tail string
	bind            func(args []any, row T) []any
	// repeatable says that a row may be given twice, so that one statement will do for any count.
	repeatable bool
	texts      map[int]string
	args       []any
}

func (s *statement[T]) exec(tx *gorm.DB, rows []T) error {
	return s.inChunks(tx, rows, func(text string, args []any) error {
		_, err := tx.Statement.ConnPool.ExecContext(tx.Statement.Context, text, args...)
		return err
	})
}

func (s *statement[T]) query(tx *gorm.DB, rows []T, scan func(*sql.Rows) error) error {
	return s.inChunks(tx, rows, func(text string, args []any) error {
		result, err := tx.Statement.ConnPool.QueryContext(tx.Statement.Context, text, args...)
		if err != nil {
			return err
		}
		for err == nil && result.Next() {
			err = scan(result)
		}
		return errors.Join(err, result.Err(), result.Close())
	})
}

func (s *statement[T]) inChunks(tx *gorm.DB, rows []T, run func(text string, args []any) error) error {
	for len(rows) > 0 {
		size := min(1<<(bits.Len(uint(len(rows)))-1), mostRows)
		if s.repeatable && size < min(len(rows), mostRows) {
			size *= 2
		}
		s.args = s.args[:0]
		for index := range size {
			s.args = s.bind(s.args, rows[min(index, len(rows)-1)])
		}
		if err := run(s.text(tx, size), s.args); err != nil {
			return err
		}
		rows = rows[min(size, len(rows)):]
	}
	return nil
}

func (s *statement[T]) text(tx *gorm.DB, rows int) string {
	if text, built := s.texts[rows]; built {
		return text
	}
	text := store.Placeholders(tx, s.head+strings.Join(slices.Repeat([]string{s.row}, rows), ",")+s.tail)
	if s.texts == nil {
		s.texts = map[int]string{}
	}
	s.texts[rows] = text
	return text
}

// columns maps a row type to its table, as GORM does.
type columns[T any] struct {
	table   string
	names   []string
	indexes [][]int
}

func columnsOf[T any](db *gorm.DB) columns[T] {
	parsed, err := schema.Parse(new(T), &sync.Map{}, db.NamingStrategy)
	if err != nil {
		panic(err) // Only a fault in a row type's definition can cause it.
	}
	mapped := columns[T]{table: parsed.Table, names: parsed.DBNames}
	for _, name := range parsed.DBNames {
		mapped.indexes = append(mapped.indexes, parsed.FieldsByDBName[name].StructField.Index)
	}
	return mapped
}

func (c columns[T]) list() string { return `"` + strings.Join(c.names, `","`) + `"` }

func (c columns[T]) bind(args []any, row *T) []any {
	value := reflect.ValueOf(row).Elem()
	for _, index := range c.indexes {
		switch field := value.FieldByIndex(index); field.Kind() {
		case reflect.Int64:
			args = append(args, field.Int())
		case reflect.String:
			args = append(args, field.String())
		case reflect.Bool:
			args = append(args, field.Bool())
		default:
			args = append(args, field.Addr().Interface())
		}
	}
	return args
}

// each scans rows that have every column, in order.
func (c columns[T]) each(use func(*T)) func(*sql.Rows) error {
	targets := make([]any, len(c.indexes))
	return func(rows *sql.Rows) error {
		row := new(T)
		value := reflect.ValueOf(row).Elem()
		for at, index := range c.indexes {
			target := value.FieldByIndex(index).Addr()
			if target.Elem().Kind() == reflect.Int64 {
				target = target.Convert(reflect.TypeFor[*int64]()) // A named type would be scanned through text.
			}
			targets[at] = target.Interface()
		}
		err := rows.Scan(targets...)
		if err == nil {
			use(row)
		}
		return err
	}
}
