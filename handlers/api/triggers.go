package api

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/workflows"
)

func (c workflowCalls) addTriggers() {
	const tag, path = "Workflows", "/tenants/{tenant}/workflows/{workflow}/trigger"
	Handle(c.API, Op{Route: "GET " + path, ID: "get-trigger", Tag: tag, Summary: "Read a workflow's trigger, without its secret"}, c.getTrigger)
	Handle(c.API, Op{Route: "POST " + path, ID: "set-trigger-secret", Tag: tag, Summary: "Turn a workflow's trigger on, or replace its secret", Admin: true}, c.setTriggerSecret)
	Handle(c.API, Op{Route: "DELETE " + path, ID: "remove-trigger-secret", Tag: tag, Summary: "Turn a workflow's trigger off", Admin: true}, c.removeTriggerSecret)
	Handle(c.API, Op{Route: "GET " + path + "/deliveries", ID: "list-trigger-deliveries", Tag: tag, Summary: "List a trigger's deliveries, newest first"}, c.triggerDeliveries)
}

type trigger struct {
	Enabled   bool      `json:"enabled"`
	URL       string    `json:"url,omitzero" doc:"POST here without a key, signed as Standard Webhooks or GitHub does it. The response is 202, with the run's id"`
	Secret    string    `json:"secret,omitzero" doc:"Returned only when it is set"`
	SecretSet time.Time `json:"secret_set_at,omitzero"`
	Rejected  time.Time `json:"rejected_at,omitzero" doc:"When a request was last turned away for its signature or its size"`
	Rejection string    `json:"rejection,omitzero"`
}

func (c workflowCalls) getTrigger(ctx context.Context, r Request[InWorkflow, None]) (trigger, error) {
	workflow, err := c.service.Get(ctx, r.Actor, r.Terms, r.Params.Workflow)
	if err != nil {
		return trigger{}, err
	}
	found, err := c.service.Trigger(ctx, r.Actor, &workflow)
	if err != nil || !found.IsOn() {
		return trigger{}, err
	}
	return trigger{
		Enabled: true, URL: c.PublicURL.JoinPath(found.Path()).String(), SecretSet: found.SecretSet.Time(),
		Rejected: found.Rejected.Time(), Rejection: found.Rejection,
	}, nil
}

type triggerSecret struct {
	Secret string `json:"secret,omitzero" doc:"For a sender that makes its own whsec_ secret. By default Farecap makes one"`
}

func (c workflowCalls) setTriggerSecret(ctx context.Context, r Request[InWorkflow, triggerSecret]) (trigger, error) {
	secret, err := c.service.SetTriggerSecret(ctx, r.Actor, r.Terms, r.Params.Workflow, r.Body.Secret)
	if err != nil {
		return trigger{}, err
	}
	view, err := c.getTrigger(ctx, Request[InWorkflow, None]{Actor: r.Actor, Terms: r.Terms, Params: r.Params})
	view.Secret = secret
	return view, err
}

func (c workflowCalls) removeTriggerSecret(ctx context.Context, r Request[InWorkflow, None]) (None, error) {
	return None{}, c.service.RemoveTriggerSecret(ctx, r.Actor, r.Terms, r.Params.Workflow)
}

type triggerDelivery struct {
	ID        string                   `json:"id" doc:"Its webhook-id or X-GitHub-Delivery header"`
	Received  time.Time                `json:"received_at" doc:"The time of its latest attempt"`
	Attempts  int64                    `json:"attempts"`
	Result    workflows.DeliveryResult `json:"result" enum:"started,refused,ignored"`
	Run       string                   `json:"run,omitzero"`
	RunStatus models.RunStatus         `json:"run_status,omitzero" enum:"running,paused,stopped,finished,failed"`
	Refusal   string                   `json:"refusal,omitzero"`
}

func (c workflowCalls) triggerDeliveries(ctx context.Context, r Request[workflowPage, None]) (List[triggerDelivery], error) {
	var page store.Page[workflows.TriggerDelivery]
	workflow, err := c.service.Get(ctx, r.Actor, r.Terms, r.Params.Workflow)
	if err == nil {
		page, err = c.service.TriggerDeliveries(ctx, r.Actor, &workflow, r.Params.Paging())
	}
	return ListOf(page, func(d workflows.TriggerDelivery) triggerDelivery {
		return triggerDelivery{
			ID: d.DeliveryID, Received: d.Received.Time(), Attempts: d.Attempts, Result: d.Result(), Run: d.Run, RunStatus: d.RunStatus, Refusal: d.Refusal,
		}
	}), err
}

// triggeredRun is all that a sender is told. It holds no key, so it may not read the run.
type triggeredRun struct {
	ID string `json:"id,omitzero"`
}

// TriggerReceiver serves the paths under workflows.TriggerPrefix, where a signature takes the place of a key.
func TriggerReceiver(service *workflows.Service) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			writeProblem(w, newProblem(http.StatusMethodNotAllowed, models.InvalidRequest, "A trigger takes a signed POST."))
			return
		}
		var run workflows.Run
		body, err := readInTime(w, io.LimitReader(r.Body, workflows.MaxDeliveryBytes+1))
		if err == nil {
			run, err = service.Receive(r.Context(), strings.TrimPrefix(r.URL.Path, workflows.TriggerPrefix), r.Header, body)
		}
		if err != nil {
			writeProblem(w, problemOf(w, r, err))
			return
		}
		w.Header().Set("Content-Type", jsonType)
		w.WriteHeader(http.StatusAccepted)
		_ = jsonFormat.Marshal(w, triggeredRun{ID: run.Name})
	})
}
