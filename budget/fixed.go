package budget

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
	"golang.org/x/text/unicode/norm"
)

// scale describes a fixed-point type: its decimal places, and the largest value that may be typed.
type scale struct {
	places  int32
	maximum int64
	example string
	roundUp bool
}

const maxNumberLength = 64

var (
	plainNumber   = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)
	eitherComma   = regexp.MustCompile(`^[1-9]\d{0,2},\d{3}$`)
	commaGroups   = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})+(\.\d*)?$`)
	decimalComma  = regexp.MustCompile(`^(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+$`)
	spacedGroups  = regexp.MustCompile(`^[1-9]\d{0,2}([ '’]\d{3})+([.,]\d*)?$`)
	groupSpacers  = strings.NewReplacer(" ", "", "'", "", "’", "")
	commaToPoint  = strings.NewReplacer(".", "", ",", ".")
	errNoNegative = errors.New("must not be negative")
)

// parse reads a number as people type it. signs lists the symbols that may stand around it.
func (s scale) parse(text, signs string) (int64, error) {
	if value, exact := s.parseExact(text); exact {
		return value, nil
	}
	if len(text) > maxNumberLength {
		return 0, fmt.Errorf("is too long for a number such as %s", s.example)
	}
	plain, err := s.normalize(strings.Trim(norm.NFKC.String(text), signs+" \t\r\n"))
	if err != nil {
		return 0, err
	}
	value, err := decimal.NewFromString(plain)
	if err != nil {
		return 0, fmt.Errorf("must be a number such as %s", s.example)
	}
	if value.GreaterThan(decimal.NewFromInt(s.maximum)) {
		return 0, fmt.Errorf("must be at most %s", Grouped(s.maximum))
	}
	shifted := value.Shift(s.places)
	whole := shifted.Round(0)
	if s.roundUp {
		whole = shifted.Round(6).Ceil() // Rounding first sheds the noise of a binary float.
	}
	if s.places == 0 && !shifted.IsInteger() {
		return 0, errors.New("must be a whole number")
	}
	if whole.IsZero() && !value.IsZero() {
		return 0, fmt.Errorf("must be 0, or at least %s", s.format(1))
	}
	return whole.IntPart(), nil
}

// parseExact reads what format writes, as every stored entry has it, at a small part of parse's cost.
func (s scale) parseExact(text string) (value int64, exact bool) {
	whole, fraction, _ := strings.Cut(text, ".")
	const maxWholeDigits = 5 // Below every scale's largest value.
	if whole == "" || len(whole) > maxWholeDigits || len(fraction) > int(s.places) {
		return 0, false
	}
	digits, err := strconv.ParseUint(whole+fraction+"000000000"[:int(s.places)-len(fraction)], 10, 63)
	return int64(digits), err == nil
}

// normalize turns the usual ways to group digits and mark decimals into plain notation.
func (s scale) normalize(text string) (string, error) {
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "−") {
		return "", errNoNegative
	}
	switch {
	case spacedGroups.MatchString(text):
		text = strings.Replace(groupSpacers.Replace(text), ",", ".", 1)
	case s.places > 0 && eitherComma.MatchString(text):
		point := decimal.RequireFromString(commaToPoint.Replace(text))
		return "", fmt.Errorf("could mean %s or %s: type the one that you mean", point, strings.Replace(text, ",", "", 1))
	case commaGroups.MatchString(text):
		text = strings.ReplaceAll(text, ",", "")
	case decimalComma.MatchString(text):
		text = commaToPoint.Replace(text)
	}
	if !plainNumber.MatchString(text) {
		return "", fmt.Errorf("must be a number such as %s", s.example)
	}
	return text, nil
}

// format writes the exact value, without trailing zeros.
func (s scale) format(value int64) string { return string(s.append(make([]byte, 0, 24), value)) }

func (s scale) append(text []byte, value int64) []byte {
	size := uint64(value)
	one := uint64(1)
	if value < 0 {
		text = append(text, '-')
		size = -size
	}
	for range s.places {
		one *= 10
	}
	text = strconv.AppendUint(text, size/one, 10)
	if size%one == 0 {
		return text
	}
	// Adding one keeps the fraction's leading zeros, and its own digit makes room for the point.
	point := len(text)
	text = strconv.AppendUint(text, one+size%one, 10)
	text[point] = '.'
	return bytes.TrimRight(text, "0")
}

// unmarshal reads a JSON string or number into a fixed-point value.
func unmarshal[T ~int64](into *T, data []byte, parse func(string) (T, error)) error {
	if string(data) == "null" {
		return nil
	}
	value, err := parse(strings.Trim(string(data), `"`))
	if err != nil {
		return fmt.Errorf("%.70s %w", data, err)
	}
	*into = value
	return nil
}

// Grouped writes a whole number with commas between thousands.
func Grouped(n int64) string {
	return group(strconv.FormatInt(n, 10))
}

func group(whole string) string {
	digits, negative := strings.CutPrefix(whole, "-")
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	if negative {
		return "-" + digits
	}
	return digits
}
