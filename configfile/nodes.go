package configfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/strictjson"
)

// Aliases can make a small file stand for a huge or an endless one.
const (
	maxDepth         = 20
	maxExpandedBytes = 4 * MaxBytes
	bytesPerNode     = 8
)

// nodeReader converts YAML to the JSON that the API takes. The library's own decoding would pass amounts
// through floats, and forget the lines.
type nodeReader struct{ expandedBytes int }

// member is one key of a mapping, with its value.
type member struct {
	name  string
	line  int
	value *yaml.Node
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// visit counts a node against the limits, and returns it or what it is an alias of.
func (r *nodeReader) visit(node *yaml.Node, path string, depth int) (*yaml.Node, error) {
	target := cmp.Or(node.Alias, node)
	r.expandedBytes += bytesPerNode + len(path) + len(target.Value)
	switch {
	case depth > maxDepth || r.expandedBytes > maxExpandedBytes:
		return nil, errorAt(node.Line, "The file is nested too deeply, or its aliases expand to too much.")
	case !strings.HasPrefix(target.ShortTag(), "!!"):
		return nil, errorAt(node.Line, "Tags are not supported. Put a value that starts with ! in quotes.")
	}
	return target, nil
}

// members returns a mapping's own members, and then those that it merges in with <<. Null counts as an empty mapping.
func (r *nodeReader) members(node *yaml.Node, what string, depth int) ([]member, error) {
	node, err := r.visit(node, "", depth)
	if err != nil || isNull(node) {
		return nil, err
	}
	if node.Kind != yaml.MappingNode {
		return nil, errorAt(node.Line, "Write %s as a mapping, with a line of the form `name: value` for each entry.", what)
	}
	var members []member
	var merged []*yaml.Node
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, err := r.visit(pair[0], "", depth)
		switch {
		case err != nil:
			return nil, err
		case key.Kind != yaml.ScalarNode:
			return nil, errorAt(key.Line, "A name must be plain text.")
		case lines[key.Value] != 0:
			return nil, errorAt(key.Line, "%.200q is already on line %d. Keep one of them.", key.Value, lines[key.Value])
		case key.ShortTag() != "!!merge":
			members = append(members, member{key.Value, key.Line, pair[1]})
		case pair[1].Kind == yaml.SequenceNode:
			merged = pair[1].Content
		default:
			merged = pair[1:]
		}
		lines[key.Value] = key.Line
	}
	for _, source := range merged {
		inherited, err := r.members(source, "what << merges", depth+1)
		if err != nil {
			return nil, err
		}
		for _, one := range inherited {
			if lines[one.name] == 0 {
				lines[one.name] = one.line
				members = append(members, one)
			}
		}
	}
	return members, nil
}

func (r *nodeReader) appendObject(it *item, prefix string, node *yaml.Node, depth int) error {
	members, err := r.members(node, fmt.Sprintf("the %s %.200q", it.kind, it.name), depth)
	if err != nil {
		return err
	}
	it.json = append(it.json, '{')
	for at, member := range members {
		if at > 0 {
			it.json = append(it.json, ',')
		}
		it.appendText(member.name)
		it.json = append(it.json, ':')
		if err = r.appendValue(it, prefix+member.name, member.line, member.value, depth+1); err != nil {
			return err
		}
	}
	it.json = append(it.json, '}')
	return nil
}

func (r *nodeReader) appendList(it *item, prefix string, node *yaml.Node, depth int) error {
	it.json = append(it.json, '[')
	for at, element := range node.Content {
		if at > 0 {
			it.json = append(it.json, ',')
		}
		if err := r.appendValue(it, prefix+strconv.Itoa(at), element.Line, element, depth+1); err != nil {
			return err
		}
	}
	it.json = append(it.json, ']')
	return nil
}

func (r *nodeReader) appendValue(it *item, path string, line int, node *yaml.Node, depth int) error {
	node, err := r.visit(node, path, depth)
	if err != nil {
		return err
	}
	it.lines[path] = line
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.MappingNode:
		return r.appendObject(it, path+".", node, depth)
	case node.Kind == yaml.SequenceNode:
		return r.appendList(it, path+".", node, depth)
	case tag == "!!null" && node.Value == "": // An emptied list of allowed models must not allow them all.
		return models.Errorf(models.InvalidValue, "%s", it.at(path, models.Invalid(path, "has no value. Give it one, such as [] or {} for none, or delete the line").Message))
	case tag == "!!null":
		it.json = append(it.json, "null"...)
	case wholeReference.MatchString(node.Value) && !isSecret(path):
		return models.Errorf(models.InvalidValue, "%s", it.at(path, "Only api_key, headers, url and secret can refer to a variable."))
	default:
		it.appendText(node.Value)
	}
	return nil
}

func isSecret(path string) bool {
	field, _, _ := strings.Cut(path, ".")
	return slices.Contains([]string{"api_key", "headers", "url", "secret"}, field)
}

func (it *item) appendText(text string) {
	it.json, _ = jsontext.AppendQuote(it.json, text) // The parser has refused what is not UTF-8.
}

// decode reads the item's fields. Every scalar arrives as the text that was written, and its field's type decides
// what it means: 1.10 is a name as it stands, and an amount is never a float.
func decode[T any](it *item) (value T, err error) {
	err = strictjson.Unmarshal(it.json, &value, scalarReaders)
	return value, err
}

var scalarReaders = json.JoinUnmarshalers(json.UnmarshalFromFunc(readCount), json.UnmarshalFromFunc(readSwitch))

func readCount(decoder *jsontext.Decoder, into *int64) error {
	text, err := readScalar(decoder)
	if err == nil {
		*into, err = budget.ParseCount(strings.ReplaceAll(text, "_", ""))
	}
	return err
}

// readSwitch takes what YAML does for a boolean, such as true, yes and Off.
func readSwitch(decoder *jsontext.Decoder, into *bool) error {
	text, err := readScalar(decoder)
	if err != nil {
		return err
	}
	if text == "" {
		return errors.New("it is empty")
	}
	return (&yaml.Node{Kind: yaml.ScalarNode, Value: text}).Decode(into)
}

func readScalar(decoder *jsontext.Decoder) (string, error) {
	if decoder.PeekKind() != '"' {
		return "", errors.ErrUnsupported
	}
	token, err := decoder.ReadToken()
	return token.String(), err
}
