package prose

import (
	"slices"
	"strings"
)

const (
	maxGistLength = 180
	// contextWords is how many unchanged words are kept on each side of a difference.
	contextWords = 5
)

// Revision is two versions of a passage. Old is empty if it was added, and New if it was removed.
type Revision struct {
	Old string `json:"old,omitzero"`
	New string `json:"new,omitzero"`
}

// Replaces reports whether there are two versions to compare.
func (r Revision) Replaces() bool { return r.Old != "" && r.New != "" }

// Figures returns those that any account of the revision must keep: all that differ between its
// versions or, if it has only one, its prices and percentages.
func (r Revision) Figures() (before, after []Figure) {
	if !r.Replaces() {
		return Marked(r.Old), Marked(r.New)
	}
	before = Figures(r.Old)
	after = Figures(r.New)
	if len(before) != len(after) {
		return surplus(before, after), surplus(after, before)
	}
	// By position, so that two prices that swapped places count as changed.
	differing := 0
	for at := range before {
		if before[at].value != after[at].value {
			before[differing] = before[at]
			after[differing] = after[at]
			differing++
		}
	}
	return before[:differing], after[:differing]
}

func surplus(figures, others []Figure) (extra []Figure) {
	counts := map[value]int{}
	for _, other := range others {
		counts[other.value]++
	}
	for _, figure := range figures {
		counts[figure.value]--
		if counts[figure.value] < 0 {
			extra = append(extra, figure)
		}
	}
	return extra
}

// Describe tells the revision in about a sentence, with all its Figures.
func (r Revision) Describe() string {
	switch {
	case r.Old == "":
		return r.Complete(Gist(r.New))
	case r.New == "":
		return r.Complete("Removed: " + Gist(r.Old))
	}
	before, after := contrast(strings.Fields(r.Old), strings.Fields(r.New))
	return r.Complete(quote(before) + " is now " + quote(after) + ".")
}

func quote(text string) string {
	return "“" + Clip(strings.TrimSuffix(text, "."), maxGistLength) + "”"
}

// Complete adds to an account of the revision those of its Figures that it leaves out.
func (r Revision) Complete(account string) string {
	before, after := r.Figures()
	told := FiguresIn(account)
	if lacking := told.Lacks(before); lacking != nil {
		account += " Figures before: " + strings.Join(lacking, ", ") + "."
	}
	if lacking := told.Lacks(after); lacking != nil {
		account += " Figures now: " + strings.Join(lacking, ", ") + "."
	}
	return account
}

// Gist returns a short passage whole. Of a longer one it gives the opening, and later sentences with a
// price or a percentage.
func Gist(passage string) string {
	const enough, short = maxGistLength / 2, 280
	var gist string
	for line := range strings.Lines(passage) {
		for sentence := range Sentences(Tidy(line)) {
			if len(passage) <= short {
				gist = follow(gist, sentence)
			} else if len(gist) < enough || len(gist) < 3*maxGistLength && Marked(sentence) != nil {
				gist = follow(gist, Clip(sentence, maxGistLength))
			}
		}
	}
	return gist
}

func follow(text, sentence string) string {
	switch {
	case text == "":
		return sentence
	case strings.TrimRight(text, ".!?:;,…。") == text:
		return text + "; " + sentence
	}
	return text + " " + sentence
}

// contrast drops most of what two versions begin and end with alike.
func contrast(before, after []string) (string, string) {
	head := 0
	tail := 0
	minLength := min(len(before), len(after))
	for head < minLength && before[head] == after[head] {
		head++
	}
	for tail < minLength-head && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	trim := func(words []string) string {
		if tail > 2*contextWords {
			words = slices.Concat(words[:len(words)-tail+contextWords], []string{"…"})
		}
		if head > 3*contextWords { // The first words stay: they often name the subject.
			words = slices.Concat(words[:contextWords], []string{"…"}, words[head-contextWords:])
		}
		return strings.Join(words, " ")
	}
	return trim(before), trim(after)
}
