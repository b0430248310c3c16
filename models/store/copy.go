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
	onSQLite, toPostgres := to, to.Name() == "postgres"
	if toPostgres {
		onSQLite = from
	}
	var tables []string
	err := onSQLite.Raw(`SELECT name FROM sqlite_master WHERE type = 'table'
		AND name NOT LIKE 'sqlite%' AND name NOT IN ('goose_db_version', 'nodes') ORDER BY rowid`).Scan(&tables).Error
	if err != nil {
		return err
	}
	for _, table := range slices.Backward(tables) {
		if err = to.Exec("DELETE FROM " + table).Error; err != nil {
			return err
		}
	}
	for _, table := range tables {
		if err = copyTable(from, to, table); err == nil && toPostgres {
			err = continueIDs(to, table)
		}
		if err != nil {
			return fmt.Errorf("copy %s: %w", table, err)
		}
	}
	return nil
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
	width, count, full := len(columns), 0, insertText(to, table, columns, rowsPerInsert)
	values, targets := make([]any, rowsPerInsert*width), make([]any, width)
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
	return Placeholders(db, fmt.Sprintf(`INSERT INTO %s ("%s") VALUES %s`, table, strings.Join(columns, `","`), row+strings.Repeat(","+row, rows-1)))
}

// Placeholders rewrites each ? as the database's driver wants it, for SQL that skips GORM's builder.
func Placeholders(db *gorm.DB, text string) string {
	if db.Name() != "postgres" {
		return text
	}
	pieces := strings.Split(text, "?")
	for index := 1; index < len(pieces); index++ {
		pieces[index] = "$" + strconv.Itoa(index) + pieces[index]
	}
	return strings.Join(pieces, "")
}

// continueIDs makes PostgreSQL number a table's next row after those that were copied.
func continueIDs(db *gorm.DB, table string) error {
	var sequence string
	err := db.Raw(`SELECT COALESCE(pg_get_serial_sequence(CAST(table_name AS TEXT), 'id'), '') FROM information_schema.columns
		WHERE table_schema = current_schema() AND table_name = ? AND column_name = 'id'`, table).Scan(&sequence).Error
	if err != nil || sequence == "" {
		return err
	}
	return db.Exec("SELECT setval(?, MAX(id)) FROM "+table, sequence).Error
}
