package models

import (
	"database/sql/driver"
	"fmt"

	"github.com/go-json-experiment/json"
)

// toColumn and fromColumn keep a struct in a text column, as JSON.
func toColumn[T any](value *T) (driver.Value, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return string(text), nil
}

func fromColumn[T any](into *T, column any) error {
	text, ok := column.(string)
	if !ok {
		return fmt.Errorf("a JSON column holds a %T", column)
	}
	*into = *new(T)
	return json.Unmarshal([]byte(text), into)
}
