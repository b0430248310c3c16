package views

import (
	"cmp"
	"maps"
	"slices"
)

// toolRow is one tool's weight. note says where an inherited one comes from.
type toolRow struct {
	name, note   string
	weight, flag Field
	irreversible bool
}

func (e *PolicyEditor) toolRows() (rows []toolRow) {
	names := slices.Concat(e.Tools, slices.Collect(maps.Keys(e.Own.ToolCosts)), slices.Collect(maps.Keys(e.Inherited.ToolCosts)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		rows = append(rows, e.toolRow(name, "tool_costs."+name))
	}
	return rows
}

func (e *PolicyEditor) toolRow(name, field string) toolRow {
	floor, inherited := e.Inherited.ToolCosts.Of(name)
	own, listed := e.Own.ToolCosts[name]
	row := toolRow{
		name: name, irreversible: own.Irreversible || floor.Irreversible,
		weight: Field{Name: field, Label: cmp.Or(name, "New tool") + ", weight", Number: true, Placeholder: floor.Units().String()},
		flag:   Field{Name: "irreversible." + field, Label: cmp.Or(name, "New tool") + " is irreversible", Disabled: floor.Irreversible},
	}
	switch byPrefix, covered := e.Own.ToolCosts.Of(name); {
	case listed:
		row.weight.Value = own.Units().String()
	case covered && byPrefix.Irreversible:
		row.note, row.weight.Placeholder = "Weighed, and irreversible, by a prefix", byPrefix.Units().String()
	case covered:
		row.note, row.weight.Placeholder = "Weighed by a prefix", byPrefix.Units().String()
	case inherited:
		row.note = "From the plan"
	default:
		row.note = "Seen, and not weighed yet"
	}
	return row
}
