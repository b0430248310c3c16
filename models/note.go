package models

import (
	"fmt"
	"strings"
	"time"

	"github.com/farecap/farecap/budget"
)

// NoteKind is a reason that an entry or an event can give for what happened. The values are stored.
type NoteKind string

// The kinds of note. noteSentences shows what the Subject and the Number of each stand for.
const (
	NoteFailedOver      NoteKind = "failed_over"
	NoteKeptForLater    NoteKind = "kept_for_later"
	NoteBusy            NoteKind = "busy"
	NoteNotStarted      NoteKind = "not_started"
	NoteWithParent      NoteKind = "with_parent"
	NoteClosingCall     NoteKind = "closing_call"
	NoteUnbounded       NoteKind = "unbounded"
	NoteModelNotAllowed NoteKind = "model_not_allowed"
	NoteNoUsableModel   NoteKind = "no_usable_model"
	NoteWouldCut        NoteKind = "would_cut"

	NotePassedOver     NoteKind = "passed_over"
	NoteUntranslatable NoteKind = "untranslatable"

	NoteProviderStatus NoteKind = "provider_status"
	NoteProviderError  NoteKind = "provider_error"
	NoteAccountError   NoteKind = "account_error"
	NoteUnreachable    NoteKind = "unreachable"
	NoteTimedOut       NoteKind = "timed_out"
	NoteRedirected     NoteKind = "redirected"
	NoteUnreadable     NoteKind = "unreadable"
	NoteBrokeOff       NoteKind = "broke_off"

	NoteCallerLeft    NoteKind = "caller_left"
	NoteRunStopped    NoteKind = "run_stopped"
	NoteSuspended     NoteKind = "suspended"
	NoteUserSuspended NoteKind = "user_suspended"
	NoteShuttingDown  NoteKind = "shutting_down"
	NoteDiscarded     NoteKind = "discarded"

	NoteNoUsage       NoteKind = "no_usage"
	NoteUnpricedTool  NoteKind = "unpriced_tool"
	NoteUnpricedModel NoteKind = "unpriced_model"

	NoteAlreadySpent NoteKind = "already_spent"
	NoteToolPrice    NoteKind = "tool_price"
	NoteBatchLine    NoteKind = "batch_line"
)

// Note is a typed reason. It becomes a sentence only when it is shown. Tenants may read it.
type Note struct {
	Kind    NoteKind `json:"kind"`
	Subject string   `json:"subject,omitzero"`
	Number  int64    `json:"number,omitzero"`
}

var noteSentences = map[NoteKind]func(Note) string{
	NoteFailedOver:      about("%s failed, so the route's next model was tried."),
	NoteKeptForLater:    func(n Note) string { return budget.Money(n.Number).Dollars() + " was reserved for a later step." },
	NoteBusy:            about("Other calls were holding what is left of %s."),
	NoteNotStarted:      plain("It could not be started."),
	NoteWithParent:      about("The same happened to its parent run %s."),
	NoteClosingCall:     plain("After a rule pauses or stops a run, it gets this one call to finish its answer, with tools disabled."),
	NoteUnbounded:       about("Farecap can't determine the maximum cost of this request: %s."),
	NoteModelNotAllowed: about("Your plan doesn't allow the model %s."),
	NoteNoUsableModel:   about("No model of the route %s could have served this call."),
	NoteWouldCut: func(n Note) string {
		return "Enforcing would have cut the answer at " + budget.Grouped(n.Number) + " tokens."
	},

	NotePassedOver:     about("Passed over %s."),
	NoteUntranslatable: about("The provider's reply had %s, which has no equivalent in the client's protocol."),

	NoteProviderStatus: func(n Note) string { return fmt.Sprintf("The provider answered with status %d.", n.Number) },
	NoteProviderError:  plain("The provider answered with an error."),
	NoteAccountError:   about("The provider of %s is not taking calls at present. Nothing is wrong with the request, and an admin has been alerted."),
	NoteUnreachable:    about("The provider of %s could not be reached."),
	NoteTimedOut: func(n Note) string {
		return fmt.Sprintf("The provider of %s sent nothing for %s.", n.Subject, time.Duration(n.Number))
	},
	NoteRedirected: about("The provider of %s answered with a redirect, which is never followed. An admin should check its base_url."),
	NoteUnreadable: about("The provider of %s sent a reply that could not be read."),
	NoteBrokeOff:   about("The provider of %s disconnected before the end of its reply."),

	NoteCallerLeft: func(n Note) string {
		return fmt.Sprintf("The client disconnected, and the stream did not end within %s.", time.Duration(n.Number))
	},
	NoteRunStopped:    plain("The run was stopped while the call was in progress."),
	NoteSuspended:     plain("The tenant was suspended, or all calls were halted, while the call was in progress."),
	NoteUserSuspended: plain("The user was suspended while the call was in progress."),
	NoteShuttingDown:  plain("Farecap was shutting down, and cut the call short."),
	NoteDiscarded:     plain("Farecap could not store the call's entry in time, and discarded the answer."),

	NoteNoUsage:       plain("The provider reported no usage."),
	NoteUnpricedTool:  about("The provider's fee for %s is not known, and is left out."),
	NoteUnpricedModel: about("Part of it ran on %s, which has no price."),

	NoteAlreadySpent: about("It had been spent already, so it was booked, and charged only as far as %s allowed."),
	NoteToolPrice:    plain("This is the price of one call of the tool."),
	NoteBatchLine:    about("This is the line %s of a provider batch."),
}

func plain(sentence string) func(Note) string { return func(Note) string { return sentence } }

func about(format string) func(Note) string {
	return func(n Note) string { return fmt.Sprintf(format, n.Subject) }
}

// String returns the note as a sentence, or nothing for a kind that only a later version knows.
func (n Note) String() string {
	if sentence := noteSentences[n.Kind]; sentence != nil {
		return sentence(n)
	}
	return ""
}

// AsError returns an error whose message is the note's sentence, and then any advice.
func (n Note) AsError(code Code, advice string) *Error {
	return &Error{Code: code, Message: strings.TrimSpace(n.String() + " " + advice), Note: &n}
}
