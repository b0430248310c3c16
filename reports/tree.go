package reports

import (
	"context"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
)

// MaxTreeRuns is how many of a run's descendants a tree lists: the nearest, and of those the oldest.
const MaxTreeRuns = 100

// TreeRun is a run in a tree, that many levels below its top.
type TreeRun struct {
	Run
	Depth int
}

// Tree returns a run's ancestors, the run, and then its descendants, each below its parent. It is empty for a run
// with neither a parent nor children.
func (s *Service) Tree(ctx context.Context, actor models.Actor, run Run) (tree []TreeRun, err error) {
	if err = actor.Read(run.TenantID); err != nil || run.Parent == "" && run.Descendants == 0 {
		return nil, err
	}
	var rows runRows
	err = s.store.Snapshot(ctx, func(tx *gorm.DB) error {
		found, err := treeRows(tx, run)
		if err == nil {
			rows, err = readRunRows(tx, found)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	runs, err := s.runsFor(ctx, actor, &rows)
	children := map[string][]Run{}
	for _, one := range runs {
		children[one.Parent] = append(children[one.Parent], one)
	}
	return appendBelow(nil, children, "", 0), err
}

func treeRows(tx *gorm.DB, run Run) (rows []models.Run, err error) {
	var own models.Run
	if err = tx.Take(&own, run.ID).Error; err != nil {
		return nil, err
	}
	if err = tx.Where("tenant_id = ? AND name IN ?", run.TenantID, append(own.State.Tree.Ancestors, own.Name)).Find(&rows).Error; err != nil {
		return nil, err
	}
	parents := []int64{run.ID}
	for left := MaxTreeRuns; left > 0 && len(parents) > 0; {
		var level []models.Run
		if err = tx.Where("parent_id <> 0 AND parent_id IN ?", parents).Order("parent_id, id").Limit(left).Find(&level).Error; err != nil {
			return nil, err
		}
		rows = append(rows, level...)
		left -= len(level)
		parents = nil
		for _, child := range level {
			parents = append(parents, child.ID)
		}
	}
	return rows, nil
}

func appendBelow(tree []TreeRun, children map[string][]Run, parent string, depth int) []TreeRun {
	for _, child := range children[parent] {
		tree = appendBelow(append(tree, TreeRun{child, depth}), children, child.Name, depth+1)
	}
	return tree
}
