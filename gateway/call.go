package gateway

import (
	"cmp"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/gateway/media"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/internal/admission"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// DefaultTask labels a call that names no task and takes no route.
const DefaultTask = "general"

// call is what an app or a workflow asks for: one turn of a run. The stages read it, and don't change it.
type call struct {
	terms   *models.Terms
	run     ledger.RunRef
	task    string
	asked   models.Asked
	routing models.Routing
	now     time.Time
	// An app's call has a caller and a request, and a workflow's has a job.
	caller  *caller
	request *wire.Request
	job     *Job
	// passedOver says which models of the route the request could not be carried to.
	passedOver []models.Note
	// media takes the place of request in a call for images, audio or the like.
	media *media.Request
	// isBatchLine marks a line of a provider batch, which has one protocol for all and so is never translated.
	isBatchLine bool
	// trusted may refer to any provider-side object.
	trusted bool
	// ticket is its part of the memory.
	ticket *admission.Ticket
	// span is nil when tracing is off.
	span *callSpan

	// buffers and scanned are the memory that it gives back when it ends.
	buffers []*buffer
	scanned []*wire.Request
}

func (g *Gateway) newCall(terms *models.Terms, run ledger.RunRef, task string, asked models.Asked) *call {
	routing := routingOf(terms, task, asked)
	return &call{terms: terms, run: run, task: cmp.Or(task, routing.Name), asked: asked, routing: routing, now: g.config.Store.Clock()}
}

// save stores a workflow's step in the commit of the entry that paid for it.
func (c *call) save(tx *gorm.DB, answered *result) error {
	if c.job == nil || c.job.Save == nil {
		return nil
	}
	return c.job.Save(tx, answered.answer())
}

// buffer returns memory that lasts as long as the call.
func (c *call) buffer() *buffer {
	b := newBuffer()
	c.buffers = append(c.buffers, b)
	return b
}

func (c *call) release() {
	for _, b := range c.buffers {
		b.release()
	}
	for _, request := range c.scanned {
		request.Release()
	}
}
