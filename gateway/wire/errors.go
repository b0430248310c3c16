package wire

import (
	"cmp"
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
	fault := errorIn(body)
	return cmp.Or(fault.get("message").text(), fault.get("detail").text(), fault.text())
}

// ErrorObject returns only the error of a body or a stream's event, as the rest may repeat the request.
func ErrorObject(body []byte) []byte {
	if fault := errorIn(body); fault.exists() {
		return fault.raw()
	}
	return body
}

func errorIn(body []byte) value {
	if _, data := fields(body); data != nil {
		body = data
	}
	root, _ := new(document).parse(body)     // What is not JSON has no error to find.
	if root.isList() && root.hasChildren() { // Google's is in a list.
		root = value{root.doc, root.at + 1}
	}
	return cmp.Or(root.get("error"), root.get("response").get("error"), root)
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
