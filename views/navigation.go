package views

import "slices"

// destination is a page in the sidebar. One that is unused has nothing to show yet, and so waits under More.
type destination struct {
	label, icon, href string
	unused            bool
}

// navGroup is some destinations under a title. The first group has none.
type navGroup struct {
	title        string
	destinations []destination
}

// navigation returns the sidebar's groups, and the destinations that are under More.
func navigation(viewer *Viewer) (groups []navGroup, more []destination) {
	for _, group := range everyDestination(viewer) {
		shown := navGroup{title: group.title}
		for _, place := range group.destinations {
			if place.unused {
				more = append(more, place)
			} else {
				shown.destinations = append(shown.destinations, place)
			}
		}
		groups = append(groups, shown)
	}
	return groups, more
}

func everyDestination(viewer *Viewer) []navGroup {
	activity := navGroup{destinations: []destination{
		{label: "Overview", icon: "layout-dashboard", href: "/"},
		{label: "Runs", icon: "gauge", href: "/runs"},
		{label: "Workflows", icon: "workflow", href: "/workflows", unused: !viewer.InUse.Workflows},
		{label: "Approvals", icon: "circle-check", href: "/approvals", unused: !viewer.InUse.Approvals},
		{label: "Alerts", icon: "bell", href: "/alerts"},
	}}
	statements := destination{label: "Statements", icon: "receipt", href: "/statements"}
	connect := destination{label: "Connect", icon: "plug", href: "/connect"}
	if viewer.Own == nil {
		return []navGroup{
			activity,
			{"Customers", []destination{
				{label: "Tenants", icon: "building-2", href: "/tenants"},
				{label: "Plans", icon: "layers", href: "/plans"},
			}},
			{"Money", []destination{
				{label: "Margins", icon: "chart-column", href: "/margins"},
				statements,
				{label: "Billing", icon: "credit-card", href: "/billing", unused: !viewer.UsesStripe},
			}},
			{"Setup", []destination{
				{label: "Models", icon: "cpu", href: "/models"},
				connect,
				{label: "Keys", icon: "key-round", href: "/keys"},
				{label: "Settings", icon: "settings", href: "/settings"},
			}},
		}
	}
	slug := viewer.Own.Tenant.Slug
	money := []destination{
		{label: "Budgets", icon: "wallet", href: TenantPath(slug, "budgets")},
		{label: "Users", icon: "users", href: TenantPath(slug, "users"), unused: !viewer.InUse.Users},
		statements,
	}
	if UsesCredit(&viewer.Own.Plan) {
		money = slices.Insert(money, 1, destination{label: "Balance", icon: "credit-card", href: BalancePath(viewer.Own)})
	}
	return []navGroup{
		activity,
		{"Money", money},
		{"Setup", []destination{
			connect,
			{label: "Keys", icon: "key-round", href: TenantPath(slug, "keys")},
			{label: "Team", icon: "building-2", href: TenantPath(slug, "team")},
		}},
	}
}

func hasSection(destinations []destination, section string) bool {
	return slices.ContainsFunc(destinations, func(place destination) bool { return place.label == section })
}
