package wire

import (
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Request is what one scan of a body found. It points into that body.
type Request struct {
	Protocol Protocol
	Model    string
	Stream   bool
	// Output is the limit that it names, unless NoLimit. Below MinOutput the provider would refuse it.
	Output, MinOutput       int64
	NoLimit                 bool
	OffersTools, ForcesTool bool
	// Tier is the service tier or speed that it asks for, if any. Regional says that it may be served
	// in a region that costs more.
	Tier     string
	Regional bool

	// Unbounded, if set, is why no bound on its cost is known.
	Unbounded string
	// Opaque says that it has input, such as a PDF, which only the context window or a count bounds.
	Opaque bool
	Images []Image
	// Refers lists the provider-side objects that it uses.
	Refers []Reference
	// Continues is the stored history that it adds to, and Stored says that the provider will keep its reply.
	// A Conversation keeps its id as it grows.
	Continues            string
	Stored, Conversation bool

	scratch    *scratch
	doc        document
	body, list value
	messages   []message
	toolSizes  toolSizes
	bound      budget.Bound
	// media is how many of the body's bytes are not read as text, and allowance the tokens that stand in for them.
	media, allowance int64
	// contentMayChange marks a document by URL, which can change between a count and the call.
	contentMayChange bool
	// searchLimits is the object whose member searchLimitKey limits hosted web searches.
	searchLimits   value
	searchLimitKey string
	// trims marks a prompt that the provider may shorten.
	trims      bool
	wantsUsage bool
	// HasReasoningText says that a Chat history has unsigned reasoning, which may be from a translated reply.
	HasReasoningText bool
	// hasOwnItems says that its history has reasoning or ids that we wrote in a translated reply.
	hasOwnItems bool
	// hasEmptyAnswer says that an assistant's message in Messages has no content.
	hasEmptyAnswer bool
	// inherited are the tools of the thread that it continues, and inheritedReferences how often it refers to one.
	inherited           ThreadTools
	inheritedReferences int64
}

// Reference names a provider-side object. A recalled one becomes input that the body's bytes don't show.
type Reference struct {
	ID       string
	Recalled bool
}

// message is one element of a conversation.
type message struct {
	value
	fromModel bool
	// tokens bounds all of it but its images, unless it is opaque.
	tokens int64
	opaque bool
}

// Scan reads a request's body once.
func Scan(protocol Protocol, body []byte) (*Request, error) {
	r := &Request{Protocol: protocol, scratch: newScratch()}
	r.doc.nodes = slices.Grow(r.scratch.nodes, usualValues)
	r.doc.validUnicode = true
	root, err := r.doc.parse(body)
	if _, malformed := errors.AsType[*jsontext.SyntacticError](err); malformed { // Clients do send halves of surrogate pairs.
		r.doc.validUnicode = false
		root, err = r.doc.parse(body)
	}
	switch {
	case err != nil:
		return nil, unreadable(err)
	case !root.isObject():
		return nil, models.Errorf(models.InvalidRequest, "The request must be a JSON object.")
	case !r.doc.validUnicode && !utf8.Valid(body):
		return nil, models.Errorf(models.InvalidRequest, "The request must be UTF-8 text.")
	}
	if err = r.scan(); err != nil {
		return nil, err
	}
	return r, nil
}

// usualValues is enough for the index of a short request.
const usualValues = 32

func unreadable(err error) error {
	if errors.Is(err, errTooManyValues) {
		return models.Errorf(models.TooLarge, "The request is too large: %v.", err)
	}
	return models.Errorf(models.InvalidRequest, "The request is not JSON that can be read: %v.", err)
}

// scan reads the fields of a request whose document is indexed.
func (r *Request) scan() error {
	r.doc.strict = true
	r.body = value{doc: &r.doc}
	r.messages = r.scratch.messages
	r.NoLimit = true
	r.Model = r.word(r.body, "model")
	r.Stream = r.flag(r.body, "stream")
	r.Protocol.scan(r, r.body)
	if r.doc.fault != nil {
		return models.Errorf(models.InvalidRequest, "The request is not valid: %v.", r.doc.fault)
	}
	return nil
}

// Body is the request as it came.
func (r *Request) Body() []byte { return r.doc.text }

// Some servers coerce "true" or "3" where others refuse it, so a field that is read must have its own type.

func (r *Request) word(object value, key string) string {
	v := object.get(key)
	if v.exists() && !v.isString() {
		r.doc.refuse("%s must be a string", key)
	}
	return v.text()
}

func (r *Request) flag(object value, key string) bool {
	v := object.get(key)
	if v.exists() && !v.isTrue() && v.kind() != 'f' {
		r.doc.refuse("%s must be true or false", key)
	}
	return v.isTrue()
}

func (r *Request) count(object value, key string, minimum int64) (n int64, given bool) {
	v := object.get(key)
	return r.wholeNumber(v, minimum), v.exists()
}

func (r *Request) wholeNumber(member value, minimum int64) int64 {
	n, ok := member.count()
	if member.exists() && (!ok || n < minimum) {
		r.doc.refuse("%s must be a whole number, at least %d", member.key(), minimum)
	}
	return n
}

func (r *Request) elements(object value, key string) value {
	v := object.get(key)
	if v.exists() && !v.isList() {
		r.doc.refuse("%s must be a list", key)
		return value{}
	}
	return v
}

// scanLimit takes the lowest of the output limits that the request names.
func (r *Request) scanLimit(key string, minimum int64) {
	if string(r.body.get(key).raw()) == "-1" { // No limit, to llama.cpp, Ollama and LM Studio.
		return
	}
	if limit, given := r.count(r.body, key, minimum); given && (r.NoLimit || limit < r.Output) {
		r.Output = limit
		r.NoLimit = false
	}
}

// scanMessages walks a conversation, keeping each message's own bound. inspect reports whether the model wrote it.
func (r *Request) scanMessages(list value, inspect func(r *Request, message value) (fromModel bool)) {
	r.list = list
	r.messages = slices.Grow(r.messages, list.childCount())
	for element := range list.oneOrMany() {
		if !element.isObject() {
			r.doc.refuse("each message must be an object")
		}
		before := r.allowance - r.media
		opaqueBefore := r.Opaque
		r.Opaque = false
		fromModel := inspect(r, element)
		tokens := int64(len(element.raw())) + r.allowance - r.media - before
		r.messages = append(r.messages, message{element, fromModel, tokens, r.Opaque})
		r.Opaque = r.Opaque || opaqueBefore
	}
}

// scanRequiredMessages is scanMessages for the protocols that have a "messages" field.
func (r *Request) scanRequiredMessages(inspect func(r *Request, message value) bool) {
	list := r.elements(r.body, "messages")
	if !list.exists() {
		r.doc.refuse("messages is missing")
	}
	r.scanMessages(list, inspect)
}
