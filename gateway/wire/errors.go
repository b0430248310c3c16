package wire

import (
	"net/http"

	"github.com/farecap/farecap/models"
)

// ErrorBody writes one of our errors in the shape that a family's SDKs parse.
func ErrorBody(family Family, fault *models.Error) []byte {
	if family == Anthropic {
		return []byte(`{"type":"error","error":` + anthropicError(fault) + `}`)
	}
	return []byte(`{"error":` + openAIError(fault) + `}`)
}

// ErrorEvent writes one of our errors as the last event of a stream.
func ErrorEvent(protocol Protocol, fault *models.Error) []byte {
	switch protocol {
	case Messages:
		return event("error", `,"error":`+anthropicError(fault))
	case Responses: // The protocol's error event is flat, but some SDKs fail only on an "error" key.
		return event("error", `,"sequence_number":0,"code":"`+string(fault.Code)+`","message":`+quote(fault.Message)+`,"param":null,"error":`+openAIError(fault))
	}
	return dataEvent(string(ErrorBody(OpenAI, fault)))
}

// ErrorMessage finds the message in a provider's error of any family, or gives nothing.
func ErrorMessage(body []byte) string {
	root, _ := new(document).parse(body)
	return root.get("error").get("message").text()
}

func openAIError(fault *models.Error) string {
	return `{"message":` + quote(fault.Message) + `,"type":"` + errorType(fault) + `","param":null,"code":"` + string(fault.Code) + `"}`
}

func anthropicError(fault *models.Error) string {
	return `{"type":"` + errorType(fault) + `","message":` + quote(fault.Message) + `}`
}

func errorType(fault *models.Error) string {
	switch fault.Code.Status() {
	case http.StatusBadRequest:
		return "invalid_request_error"
	case http.StatusUnauthorized:
		return "authentication_error"
	case http.StatusPaymentRequired:
		return "billing_error"
	case http.StatusForbidden:
		return "permission_error"
	case http.StatusNotFound:
		return "not_found_error"
	case http.StatusRequestEntityTooLarge:
		return "request_too_large"
	case http.StatusTooManyRequests:
		return "rate_limit_error"
	}
	return "api_error"
}
