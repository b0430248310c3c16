package reports

import (
	"context"

	"github.com/farecap/farecap/models"
)

// SelectedBatch gives the batch that a selection names, or nil, without reading its entries.
func (s *Service) SelectedBatch(ctx context.Context, actor models.Actor, selection Selection) (*Batch, error) {
	found, err := s.resolve(ctx, actor, selection)
	if err != nil || found.batch == nil {
		return nil, err
	}
	return new(batchOf(found.batch)), nil
}
