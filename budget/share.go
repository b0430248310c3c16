package budget

import (
	"cmp"
	"math/big"
	"slices"
)

// Prorate returns amount × part ÷ whole, rounded toward zero, and at most MaxMoney.
func Prorate[T ~int64](amount Money, part, whole T) Money {
	if whole == 0 || amount == 0 {
		return 0
	}
	product := new(big.Int).Mul(big.NewInt(int64(amount)), big.NewInt(int64(part)))
	product.Quo(product, big.NewInt(int64(whole)))
	if !product.IsInt64() {
		return MaxMoney
	}
	return min(Money(product.Int64()), MaxMoney)
}

// ToCent rounds to the nearest cent, halves away from zero.
func (m Money) ToCent() Money {
	if m < 0 {
		return -(-m).ToCent()
	}
	return (m + Cent/2) / Cent * Cent
}

// Rounded is ToCent, but leaves an amount under a cent as it is, since only true zero is shown as $0.
func (m Money) Rounded() Money {
	if max(m, -m) < Cent {
		return m
	}
	return m.ToCent()
}

// RoundParts returns each part Rounded, but so that they add up to a total to the cent. The cents
// that are left over go to the parts that rounding moved furthest.
func RoundParts(total Money, parts ...Money) []Money {
	rounded := make([]Money, len(parts))
	var candidates []int
	missing := total.ToCent()
	for index, part := range parts {
		rounded[index] = part.Rounded()
		missing -= rounded[index]
		if max(part, -part) >= Cent {
			candidates = append(candidates, index)
		}
	}
	missing = missing.ToCent()
	sign := Money(cmp.Compare(missing, 0))
	shortfall := func(index int) Money { return (parts[index] - rounded[index]) * sign }
	slices.SortStableFunc(candidates, func(a, b int) int { return cmp.Compare(shortfall(b), shortfall(a)) })
	for turn := 0; missing != 0 && len(candidates) > 0; turn++ {
		rounded[candidates[turn%len(candidates)]] += sign * Cent
		missing -= sign * Cent
	}
	return rounded
}
