package store

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gorm.io/gorm"
)

const rowsPerInsert = 100

// copyAll replaces every row of one database with those of another of the same format. One of the
// two is SQLite, whose list of tables has each after those that it refers to.
func copyAll(from, to *gorm.DB) error {
	onSQLite := to
	if to.Name() == "postgres" {
		onSQLite = from
	}
	var tables []struct {
		Name     string
		Numbered bool
	}
	err := onSQLite.Raw(`SELECT name, sql LIKE '%AUTOINCREMENT%' AS numbered FROM sqlite_master WHERE type = 'table'
		AND name NOT LIKE 'sqlite%' AND name <> 'goose_db_version' ORDER BY rowid`).Scan(&tables).Error
	if err != nil {
		return err
	}
	for _, table := range slices.Backward(tables) {
		if err = to.Exec("DELETE FROM " + table.Name).Error; err != nil {
			return err
		}
	}
	for _, table := range tables {
		if err = copyTable(from, to, table.Name); err == nil && table.Numbered {
			err = continueIDs(from, to, table.Name)
		}
		if err != nil {
			return fmt.Errorf("copy %s: %w", table.Name, err)
		}
	}
	return to.Exec("DELETE FROM nodes").Error // None of them serves the copy.
}

func copyTable(from, to *gorm.DB, table string) error {
	rows, err := from.Raw("SELECT * FROM " + table).Rows()
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	width := len(columns)
	count := 0
	full := insertText(to, table, columns, rowsPerInsert)
	values := make([]any, rowsPerInsert*width)
	targets := make([]any, width)
	for rows.Next() {
		for column := range targets {
			targets[column] = &values[count*width+column]
		}
		if err = rows.Scan(targets...); err != nil {
			return err
		}
		if count = (count + 1) % rowsPerInsert; count == 0 {
			if _, err = to.Statement.ConnPool.ExecContext(to.Statement.Context, full, values...); err != nil {
				return err
			}
		}
	}
	if err = rows.Err(); err == nil && count > 0 {
		_, err = to.Statement.ConnPool.ExecContext(to.Statement.Context, insertText(to, table, columns, count), values[:count*width]...)
	}
	return err
}

func insertText(db *gorm.DB, table string, columns []string, rows int) string {
	row := "(?" + strings.Repeat(",?", len(columns)-1) + ")"
	return placeholders(db, fmt.Sprintf(`INSERT INTO %s ("%s") VALUES %s`, table, strings.Join(columns, `","`), row+strings.Repeat(","+row, rows-1)))
}

// placeholders rewrites each ? as the database's driver wants it, for SQL that skips GORM's builder.
func placeholders(db *gorm.DB, text string) string {
	if db.Name() != "postgres" {
		return text
	}
	pieces := strings.Split(text, "?")
	for index := 1; index < len(pieces); index++ {
		pieces[index] = "$" + strconv.Itoa(index) + pieces[index]
	}
	return strings.Join(pieces, "")
}

// continueIDs makes a table's next row get the id that it would have got in the source. An id that
// was given out again would inherit a deleted workflow's runs, or a dead node's holds.
func continueIDs(from, to *gorm.DB, table string) error {
	const sequence = "pg_get_serial_sequence(?, 'id')"
	read := "SELECT seq FROM sqlite_sequence WHERE name = ?"
	write := "SELECT setval(" + sequence + ", ?)"
	if from.Name() == "postgres" {
		read = "SELECT COALESCE(pg_sequence_last_value(" + sequence + "), 0)"
		write = "INSERT INTO sqlite_sequence (name, seq) VALUES (?, ?)"
		if err := to.Exec("DELETE FROM sqlite_sequence WHERE name = ?", table).Error; err != nil {
			return err
		}
	}
	var last int64
	if err := from.Raw(read, table).Scan(&last).Error; err != nil || last == 0 {
		return err
	}
	return to.Exec(write, table, last).Error
}
