package catalog

import (
	_ "embed"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json"
)

// overlayFile prices models that are newer than the built-in catalogue. Each names its source.
//
//go:embed overlay.json
var overlayFile []byte

var overlay = sync.OnceValue(func() *priceList {
	list := &priceList{}
	if err := json.Unmarshal(overlayFile, list); err != nil {
		panic(fmt.Errorf("the built-in price overlay is damaged: %w", err))
	}
	return list
})

// addOverlay adds the overlay's models where the list has no line for them. In a list that is older
// than the overlay, it also corrects the lines that have the same ids.
func (l *priceList) addOverlay() {
	for _, source := range overlay().Vendors {
		seller := l.vendor(source.ID)
		if seller == nil {
			continue
		}
		for _, listed := range source.Listings {
			switch existing := seller.find(listed.ID); {
			case existing == nil:
				seller.supplement(*listed)
			case existing.ID == listed.ID && l.Date < overlay().Date:
				existing.Prices = listed.Prices
				existing.ContextWindow = listed.ContextWindow
			}
		}
	}
}

// supplement adds a line that applies only to names that no line of the catalogue itself matches.
func (v *vendor) supplement(listed listing) {
	listed.vendor = v
	v.supplements = append(v.supplements, &listed)
}
