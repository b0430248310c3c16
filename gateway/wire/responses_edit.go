package wire

import (
	"bytes"
	"cmp"
	"strings"
)

func (s responses) edit(r *Request, e *Edit, p *patch) {
	s.editHistory(r, e, p)
	r.isolateCache(e, p)
	if !e.Minimal {
		r.setLimit(p, "max_output_tokens", e)
		r.limitSearches(e, p)
		r.editOpenAI(e, p)
	}
}

func (s responses) editHistory(r *Request, e *Edit, p *patch) {
	var answers []string
	for _, call := range e.Withheld {
		answers = append(answers, s.answerTo(call))
	}
	switch {
	case r.list.isString() && len(answers)+len(e.Lines) > 0:
		after := "}"
		for _, line := range e.Lines {
			after += "," + developerItem(line)
		}
		p.wrap(r.list, "["+strings.Join(append(answers, `{"role":"user","content":`), ","), after+"]")
	case r.list.isList():
		for _, answer := range answers {
			r.insertMessage(p, 0, answer)
		}
		for _, line := range e.Lines {
			r.insertMessage(p, line.After, developerItem(line))
		}
		s.disownNotices(r, p)
	case len(answers) > 0:
		p.set(r.body, "input", list(answers))
	}
}

func developerItem(line BudgetLine) string {
	return `{"role":"developer","content":` + quote(line.Text) + `}`
}

// blankScreen is a black PNG of 32 by 32 pixels.
const blankScreen = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAACAAAAAgAQAAAABbAUdZAAAADElEQVR42mNgGNwAAACgAAGO+7G0AAAAAElFTkSuQmCC"

func (responses) answerTo(call Withheld) string {
	id := quote(call.ID)
	text := quote(withheldAnswer)
	switch call.Type {
	case "tool_search_call":
		return `{"type":"tool_search_output","call_id":` + id + `,"execution":"client","tools":[]}`
	case "computer_call": // Its answer can only be a picture, so the reason follows it.
		return `{"type":"computer_call_output","call_id":` + id + `,"output":{"type":"computer_screenshot","image_url":"` + blankScreen + `"}},` +
			developerItem(BudgetLine{Text: withheldAnswer})
	case "shell_call":
		text = `[{"stdout":"","stderr":` + text + `,"outcome":{"type":"exit","exit_code":1}}]`
	case "apply_patch_call":
		text += `,"status":"failed"`
	case "local_shell_call":
		text += `,"id":` + id
	}
	return `{"type":"` + call.Type + `_output","call_id":` + id + `,"output":` + text + `}`
}

// noticeID starts the id of a message that we wrote in place of refused tool calls.
const noticeID = "msg_farecap"

func isNotice(item value) bool { return bytes.HasPrefix(item.get("id").bytes(), []byte(noticeID)) }

// disownNotices makes our own messages plain ones when they come back, as the provider knows no such
// item. It would also refuse the reasoning before one, which has lost the call that followed it.
func (responses) disownNotices(r *Request, p *patch) {
	for at, m := range r.messages {
		if !m.fromModel || !isNotice(m.value) {
			continue
		}
		text := cmp.Or(textOf(m.get("content")), withheldAnswer)
		p.replace(m.value, `{"role":"assistant","content":`+quote(text)+`}`)
		for at--; at >= 0 && isReasoning(r.messages[at].value); at-- {
			p.remove(r.messages[at].value)
		}
	}
}

func isReasoning(item value) bool {
	return item.get("type").is("reasoning") || bytes.HasPrefix(item.get("id").bytes(), []byte("rs_"))
}
