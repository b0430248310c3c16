package catalog

import (
	"iter"
	"regexp"
	"slices"
	"strings"
)

// priceList is a price catalogue, in the format of @pydantic/genai-prices.
type priceList struct {
	Date    string    `json:"date"`
	Source  string    `json:"source"`
	Vendors []*vendor `json:"providers"`
	// fileID is the row that an admin's list was read from. The built-in list has none.
	fileID int64
}

// vendor is a company that sells models.
type vendor struct {
	ID string `json:"id"`
	// Address matches the vendor's base URLs, Aliases its other names, and Makes its own models.
	Address   string     `json:"api_pattern"`
	Aliases   rule       `json:"provider_match"`
	Makes     rule       `json:"model_match"`
	ResellsOf []string   `json:"fallback_model_providers"`
	Listings  []*listing `json:"models"`

	resells []*vendor
	// supplements are from the overlay and the price feed.
	supplements []*listing
	address     pattern
}

// link ties the parsed parts together.
func (l *priceList) link() {
	l.Vendors = slices.DeleteFunc(l.Vendors, func(v *vendor) bool { return v == nil })
	for _, vendor := range l.Vendors {
		vendor.Listings = slices.DeleteFunc(vendor.Listings, func(listed *listing) bool { return listed == nil })
		for _, listed := range vendor.Listings {
			listed.vendor = vendor
		}
		for _, id := range vendor.ResellsOf {
			if maker := l.vendor(id); maker != nil {
				vendor.resells = append(vendor.resells, maker)
			}
		}
		if vendor.Address != "" {
			vendor.address = compile("^(?:" + vendor.Address + ")")
		}
	}
}

func (l *priceList) vendorWhere(wanted func(*vendor) bool) *vendor {
	if at := slices.IndexFunc(l.Vendors, wanted); at >= 0 {
		return l.Vendors[at]
	}
	return nil
}

func (l *priceList) vendor(id string) *vendor {
	return l.vendorWhere(func(v *vendor) bool { return v.ID == id })
}

func (l *priceList) vendorAt(baseURL string) *vendor {
	return l.vendorWhere(func(v *vendor) bool { return v.address.matches(strings.ToLower(baseURL)) })
}

func (l *priceList) vendorNamed(name string) *vendor {
	name = strings.ToLower(name)
	if exact := l.vendor(name); exact != nil {
		return exact
	}
	return l.vendorWhere(func(v *vendor) bool { return v.Aliases.matches(name) })
}

// original finds a model in its maker's list.
func (l *priceList) original(name string) *listing {
	lower := strings.ToLower(name)
	for _, vendor := range l.Vendors {
		if vendor.Makes.matches(lower) {
			if listed := vendor.find(name); listed != nil {
				return listed
			}
		}
	}
	return l.vendor(vendorOpenAI).find(name) // Not all of its names, such as its embeddings', are in its rule.
}

func (v *vendor) protocol() Protocol { return traitsOf(v.ID).protocol() }

var compactDate = regexp.MustCompile(`-(20\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(-|:|$)`)

// find returns the first line that a name matches, or nil. A nil vendor lists nothing.
func (v *vendor) find(name string) *listing {
	if v == nil {
		return nil
	}
	name = strings.ToLower(name)
	for _, spelling := range slices.Compact([]string{name, compactDate.ReplaceAllString(name, "-$1-$2-$3$4")}) {
		for listed := range v.sold() {
			if listed.goesBy(spelling) {
				return listed
			}
		}
	}
	return nil
}

// sold yields the lines of all that a vendor sells, in order of precedence.
func (v *vendor) sold() iter.Seq[*listing] {
	var groups [][]*listing
	sellers := append([]*vendor{v}, v.resells...)
	for _, seller := range sellers {
		groups = append(groups, seller.Listings)
	}
	for _, seller := range sellers {
		groups = append(groups, seller.supplements)
	}
	return func(yield func(*listing) bool) {
		for _, group := range groups {
			for _, listed := range group {
				if !yield(listed) {
					return
				}
			}
		}
	}
}
