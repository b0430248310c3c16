package configfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/farecap/farecap/models"
)

// MaxBytes is the size of the largest file.
const MaxBytes = 4 << 20

// item is one provider, model, plan or webhook of a file.
type item struct {
	kind Kind
	name string
	line int
	// json has its fields, and lines the line of each, by a path such as "policy.routes.chat.models.0".
	json  []byte
	lines map[string]int
}

var indexesToPath = strings.NewReplacer("[", ".", "]", "")

// at puts a message at a field's line or, for a field that is not in the file, at the nearest one above it.
func (it *item) at(field, message string) string {
	line := it.lines[field]
	for path := indexesToPath.Replace(field); line == 0 && path != ""; path = path[:max(strings.LastIndex(path, "."), 0)] {
		line = it.lines[path]
	}
	if line == 0 {
		line = it.line
	}
	return fmt.Sprintf("line %d: %s %.200q: %s", line, it.kind, it.name, message)
}

func errorAt(line int, format string, args ...any) error {
	return models.Errorf(models.InvalidValue, "line %d: %s", line, fmt.Sprintf(format, args...))
}

// readItems returns a file's items by kind, in the order that they are written.
func readItems(text []byte) (map[Kind][]*item, error) {
	root, err := parseDocument(text)
	if err != nil {
		return nil, err
	}
	reader := &nodeReader{}
	sections, err := reader.members(root, "the file", 0)
	if err != nil {
		return nil, err
	}
	items := map[Kind][]*item{}
	for _, section := range sections {
		at := slices.IndexFunc(kinds, func(kind Kind) bool { return kind.section() == section.name })
		if at < 0 {
			return nil, errorAt(section.line, "%.200q is not a known section. A file has providers, models, plans and webhooks.", section.name)
		}
		items[kinds[at]], err = reader.items(kinds[at], section.value)
		if err != nil {
			return nil, err
		}
	}
	return items, nil
}

func parseDocument(text []byte) (*yaml.Node, error) {
	if len(text) > MaxBytes {
		return nil, models.Errorf(models.TooLarge, "The file may be at most %d MiB.", MaxBytes>>20)
	}
	var root *yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, models.Errorf(models.InvalidValue, "The file is empty.")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(err)
		case isNull(document.Content[0]):
		case root != nil:
			return nil, errorAt(document.Line, "A second document starts here. Put everything in one.")
		default:
			root = document.Content[0]
		}
	}
}

func syntaxError(err error) error {
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasSuffix(problem, "cannot start any token") {
		problem += ". Indent with spaces and not tabs, and put a value that starts with @, ` or % in quotes"
	}
	return models.Errorf(models.InvalidValue, "The file is not valid YAML in UTF-8: %.300s.", problem)
}

func (r *nodeReader) items(kind Kind, section *yaml.Node) ([]*item, error) {
	members, err := r.members(section, kind.section(), 0)
	if err != nil {
		return nil, err
	}
	var items []*item
	for _, member := range members {
		it := &item{kind: kind, name: member.name, line: member.line, lines: map[string]int{}}
		if err = r.appendObject(it, "", member.value, 0); err != nil {
			return nil, err
		}
		items = append(items, it)
	}
	return items, nil
}
