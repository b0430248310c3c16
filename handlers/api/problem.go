package api

import (
	"log/slog"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/internal/requestid"
	"github.com/farecap/farecap/models"
)

const problemType = "application/problem+json"

// Problem is an error as RFC 9457 has it.
type Problem struct {
	Type      string      `json:"type"`
	Title     string      `json:"title"`
	Status    int         `json:"status"`
	Code      models.Code `json:"code" doc:"A stable error code for programs to match on"`
	Detail    string      `json:"detail"`
	Field     string      `json:"field,omitzero" doc:"The field that is invalid"`
	Violation *Violation  `json:"violation,omitzero" doc:"The limit that refused the request"`
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus implements huma.StatusError.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType implements huma.ContentTypeFilter.
func (p *Problem) ContentType(string) string { return problemType }

func newProblem(status int, code models.Code, detail string) *Problem {
	return &Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Code: code, Detail: detail}
}

func problemOf(w http.ResponseWriter, r *http.Request, err error) *Problem {
	fault := models.AsError(err)
	if fault.Cause != nil && r.Context().Err() == nil {
		slog.Error("an API call failed", requestid.Attr(w.Header()), "route", r.Pattern, "error", fault.Cause)
	}
	problem := newProblem(fault.Code.Status(), fault.Code, fault.Message)
	problem.Field = fault.Field
	problem.Violation = violationOf(fault.Reason)
	return problem
}

func writeProblem(w http.ResponseWriter, problem *Problem) {
	if problem.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(problem.Status)
	_ = jsonFormat.Marshal(w, problem)
}

// restateProblem adds a code to huma's own errors, which are about a path's or a query's parameters.
func restateProblem(_ huma.Context, _ string, answer any) (any, error) {
	own, isError := answer.(*huma.ErrorModel)
	if !isError {
		return answer, nil
	}
	problem := newProblem(own.Status, models.InvalidRequest, own.Detail)
	if len(own.Errors) > 0 {
		_, problem.Field, _ = strings.Cut(own.Errors[0].Location, ".")
		problem.Code = models.InvalidValue
		problem.Detail = models.Invalid(problem.Field, "is not usable: %s", own.Errors[0].Message).Message
	}
	return problem, nil
}

// Violation is the limit that stood in the way.
type Violation struct {
	LimitName    string         `json:"limit_name"`
	LimitValue   string         `json:"limit_value" doc:"A decimal string"`
	CurrentValue string         `json:"current_value" doc:"What the total would have come to, as a decimal string"`
	ToolName     string         `json:"tool_name,omitzero"`
	Subject      budget.Subject `json:"subject,omitzero" enum:"run,user,key" doc:"Set if the limit is that of a parent run, an end user or a key"`
	Owner        string         `json:"owner,omitzero" doc:"Names that run, user or key"`
	Message      string         `json:"message"`
}

func violationOf(reason *budget.Reason) *Violation {
	if reason == nil {
		return nil
	}
	format := reason.Measure().Format
	return &Violation{
		LimitName: reason.Limit, LimitValue: format(reason.Max), CurrentValue: format(reason.Used + reason.Needed), ToolName: reason.Tool,
		Subject: reason.Subject, Owner: strings.TrimSpace(reason.Owner + reason.User), Message: reason.String(),
	}
}
