package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/cloud"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
)

const (
	probeTimeout = 30 * time.Second
	probeOutput  = 32
)

// Probe is how a test call to a provider went.
type Probe struct {
	OK      bool   `json:"ok"`
	Model   string `json:"model"`
	Message string `json:"message" doc:"What happened, and what to do about it"`
}

// TestProvider makes one tiny call to a provider as it would be after a change, for an admin. Nothing is
// saved or booked. An error is about the change itself: a call that fails is described in the Probe.
func (g *Gateway) TestProvider(ctx context.Context, actor models.Actor, name string, change catalog.ProviderChange, modelName string) (Probe, error) {
	model, err := g.config.Catalog.TrialModel(ctx, actor, name, change, modelName)
	if err != nil {
		return Probe{}, err
	}
	request, err := encodeFor(model, &wire.Conversation{Messages: []wire.Message{wire.UserText("Say OK.")}, MaxOutput: probeOutput}, new(buffer))
	if err != nil {
		return Probe{}, err
	}
	edit := wire.Edit{Model: model.Upstream, Output: probeOutput, LimitField: model.Provider.LimitField}
	fitCloud(&edit, &model.Provider, nil)
	body := request.Apply(nil, edit)

	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	probe := Probe{Model: model.Name}
	out := &outbound{model: model, protocol: request.Protocol, body: body}
	address := out.address()
	response, err := g.post(ctx, out)
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(io.LimitReader(response.Body, maxErrorBytes))
		body = scrub(body, &model.Provider, response)
	}
	switch {
	case err != nil:
		probe.Message = explainUnreachable(address, err)
	case response.StatusCode >= http.StatusMultipleChoices:
		probe.Message = explainStatus(model, address, response.StatusCode, body)
	default:
		probe.OK, probe.Message = explainReply(model, request, address, body)
	}
	return probe, nil
}

func explainUnreachable(address string, err error) string {
	switch {
	case errors.Is(err, cloud.ErrCredentials):
		return "There is no API key, and " + models.Storable(err.Error(), maxQuoteLength) + ". Give it a key, or give the server credentials."
	case errors.Is(err, context.DeadlineExceeded):
		return address + " did not answer in time. Check the base URL, and any firewall in between."
	case errors.As(err, new(*net.DNSError)):
		return "The host of " + address + " was not found. Check the base URL's spelling."
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "The certificate of " + address + " is not trusted on this server: " + err.Error() + "."
	case errors.As(err, new(tls.RecordHeaderError)):
		return address + " does not speak https. Try http in the base URL."
	}
	return address + " could not be reached: " + err.Error() + ". Check the base URL, and that the server is running."
}

func explainStatus(model *catalog.Model, address string, status int, body []byte) string {
	provider := &model.Provider
	quoted := quoteError(status, body)
	aboutAccount := provider.IsAccountError(status, wire.ErrorObject(body))
	advice := "The provider refused the call to " + model.Upstream + "."
	switch {
	case isRedirect(status):
		advice = address + " redirects elsewhere, and redirects are never followed. Use the final address as the base URL."
	case strings.Contains(quoted, "anthropic-workspace-id"):
		advice = "This key needs a workspace. Add the header anthropic-workspace-id, with your workspace's id."
	case status == http.StatusUnauthorized && provider.APIKey == "" && provider.Cloud == "":
		advice = "The provider needs an API key."
	case status == http.StatusUnauthorized:
		advice = "The key was not accepted at " + address + ". Check that it is whole, and is this vendor's."
	case aboutAccount && provider.Cloud == catalog.Bedrock && status == http.StatusBadRequest:
		advice = "Your account can't call " + model.Upstream + " in this region. Set the model's upstream_model to one of your inference profiles."
	case aboutAccount:
		advice = "The provider refuses your account. Check its key, balance and quota with the vendor."
	case status == http.StatusNotFound && strings.Contains(quoted, model.Upstream):
		advice = "The provider has no model " + model.Upstream + " for this key. Name another model to test."
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		advice = "Nothing is served at " + address + ". Check the protocol and the base URL: OpenAI's usually ends in /v1, and Anthropic's doesn't."
	case status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		advice = "The provider is busy or failing. Try again soon."
	case strings.Contains(quoted, provider.LimitField):
		advice = "The provider refuses " + provider.LimitField + ". Choose its vendor, or the other output limit field."
	}
	return fmt.Sprintf("%s It answered %d: %s", advice, status, quoted)
}

func explainReply(model *catalog.Model, request *wire.Request, address string, body []byte) (ok bool, message string) {
	reply := request.NewReply(false, wire.Reading{})
	switch err := reply.Read(body); {
	case reply.Ending.Failed:
		return false, "The provider answered with an error: " + quoteError(http.StatusOK, body)
	case err != nil || !reply.Ending.Finished:
		return false, address + " answered, but not as a model does. Check the protocol and the base URL."
	case !reply.Meter.Exact:
		return true, model.Name + " answered, but reported no usage, so the cost of its calls will be estimated."
	case reply.Meter.Usage.Output > probeOutput && !model.OutrunsLimit(false):
		return false, model.Name + " wrote more than its output limit, so caps would not hold. Choose the other output limit field."
	}
	return true, fmt.Sprintf("It works: %s answered, using %d input and %d output tokens.", model.Name, reply.Meter.Usage.Input, reply.Meter.Usage.Output)
}
