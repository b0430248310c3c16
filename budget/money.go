package budget

import "strings"

// Money is an amount in nano-dollars.
type Money int64

// Units of Money.
const (
	MicroDollar Money = 1_000
	Cent        Money = 10_000_000
	Dollar      Money = 1_000_000_000
)

// Rate is a price in pico-dollars per token. As text it is dollars per million tokens.
type Rate int64

// Units is an amount of risk, in millionths of a risk unit.
type Units int64

// Unit is one risk unit: the weight of a tool that the policy doesn't list.
const Unit Units = 1_000_000

// Percent is a markup, in millionths of one percent.
type Percent int64

// OnePercent is a markup of 1%.
const OnePercent Percent = 1_000_000

var (
	moneyScale   = scale{places: 9, maximum: 1_000_000_000, example: "0.05"}
	rateScale    = scale{places: 6, maximum: 1_000_000, example: "0.80", roundUp: true}
	unitsScale   = scale{places: 6, maximum: 1_000_000_000, example: "0.5"}
	percentScale = scale{places: 6, maximum: 100_000, example: "20"}
	countScale   = scale{maximum: MaxCount, example: "25"}
)

// MaxCount is the largest count of tokens, calls or seconds that the rules work with.
const MaxCount = 1_000_000_000_000

// ParseMoney reads dollars as people type them: "0.05", "$0.05", "0,05", "5e-2" or "1,000.50".
// Like those of the other Parse functions, its errors read on from the name of the field.
func ParseMoney(text string) (Money, error) {
	value, err := moneyScale.parse(text, "$")
	return Money(value), err
}

// ParseRate reads dollars per million tokens, rounding up to a whole pico-dollar per token.
func ParseRate(text string) (Rate, error) {
	value, err := rateScale.parse(text, "$")
	return Rate(value), err
}

// ParseUnits reads risk units.
func ParseUnits(text string) (Units, error) {
	value, err := unitsScale.parse(text, "")
	return Units(value), err
}

// ParsePercent reads a markup such as "20" or "12.5%".
func ParsePercent(text string) (Percent, error) {
	value, err := percentScale.parse(text, "%")
	return Percent(value), err
}

// ParseCount reads a whole number such as "4096" or "4,096".
func ParseCount(text string) (int64, error) {
	return countScale.parse(text, "")
}

// String returns the exact amount in dollars, such as "0.0063".
func (m Money) String() string { return moneyScale.format(int64(m)) }

// Dollars returns the exact amount for a sentence, such as "$0.0063", "$1,000.50" or "−$41".
func (m Money) Dollars() string {
	text, negative := strings.CutPrefix(m.String(), "-")
	whole, fraction, _ := strings.Cut(text, ".")
	text = "$" + group(whole)
	switch len(fraction) {
	case 0:
	case 1:
		text += "." + fraction + "0"
	default:
		text += "." + fraction
	}
	if negative {
		return "−" + text
	}
	return text
}

// String returns the rate in dollars per million tokens.
func (r Rate) String() string { return rateScale.format(int64(r)) }

// String returns the exact number of risk units.
func (u Units) String() string { return unitsScale.format(int64(u)) }

// String returns the markup in percent, without the sign.
func (p Percent) String() string { return percentScale.format(int64(p)) }

// MarshalText makes the amount a decimal string in JSON.
func (m Money) MarshalText() ([]byte, error) { return moneyScale.append(nil, int64(m)), nil }

// MarshalText makes the rate a decimal string in JSON.
func (r Rate) MarshalText() ([]byte, error) { return rateScale.append(nil, int64(r)), nil }

// MarshalText makes the units a decimal string in JSON.
func (u Units) MarshalText() ([]byte, error) { return unitsScale.append(nil, int64(u)), nil }

// MarshalText makes the markup a decimal string in JSON.
func (p Percent) MarshalText() ([]byte, error) { return percentScale.append(nil, int64(p)), nil }

// AppendText is MarshalText without the allocation. Every entry stores several amounts.
func (m Money) AppendText(text []byte) ([]byte, error) { return moneyScale.append(text, int64(m)), nil }

// AppendText is MarshalText without the allocation.
func (r Rate) AppendText(text []byte) ([]byte, error) { return rateScale.append(text, int64(r)), nil }

// UnmarshalJSON accepts a decimal string or a number, not below zero.
func (m *Money) UnmarshalJSON(data []byte) error { return unmarshal(m, data, ParseMoney) }

// UnmarshalJSON accepts a decimal string or a number, not below zero.
func (r *Rate) UnmarshalJSON(data []byte) error { return unmarshal(r, data, ParseRate) }

// UnmarshalJSON accepts a decimal string or a number, not below zero.
func (u *Units) UnmarshalJSON(data []byte) error { return unmarshal(u, data, ParseUnits) }

// UnmarshalJSON accepts a decimal string or a number, not below zero.
func (p *Percent) UnmarshalJSON(data []byte) error { return unmarshal(p, data, ParsePercent) }
