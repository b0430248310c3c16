package source

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"github.com/farecap/farecap/internal/prose"
)

var (
	errBotCheck = errors.New("it returned a bot check instead of the page")

	// interstitial matches what bot checks, and error pages that are sent as 200 OK, say.
	interstitial = regexp.MustCompile(`(?i)checking (?:your browser|if the site connection)|just a moment\.*$|security checkpoint|` +
		`verif(?:y|ying) (?:that )?(?:you are|you['’]re) (?:a )?(?:human|not a)|(?:you are|you['’]re) not a (?:ro)?bot|are you a (?:human|robot)|` +
		`(?:enable|turn on) (?:javascript|js\b|cookies)|(?:complete|solve) the (?:captcha|security check)|pardon our interruption|` +
		`^access denied|you have been blocked|request unsuccessful|unusual traffic|too many requests|` +
		`(?:down for|under|undergoing) (?:scheduled )?maintenance|service (?:is )?(?:temporarily )?unavailable|bad gateway|page not found`)
)

// isBotCheck goes by the headers with which Cloudflare and AWS mark theirs.
func isBotCheck(header http.Header) bool {
	return header.Get("Cf-Mitigated") == "challenge" || header.Get("X-Amzn-Waf-Action") != ""
}

// CheckGenuine fails if a fetched page is a stand-in for the one that was last read, such as a check for bots or
// a notice of maintenance. Those are short and have no prices. Either they say what they are, or they are far
// shorter than the last reading and share next to nothing with it. Its error is fit for users.
func CheckGenuine(last, fetched []OutlineLine) error {
	const maxStandIn, maxQuoted, minShrinkage = 1200, 120, 4
	text := textOf(fetched)
	if len(fetched) == 0 || fetched[0].Entry != "" || len(text) > maxStandIn || prose.Marked(text) != nil {
		return nil
	}
	known := map[string]bool{}
	lastSize := 0
	for _, line := range last {
		known[shape(line.Text)] = true
		lastSize += len(line.Text)
	}
	knownSize := 0
	notice := ""
	for _, line := range fetched {
		if known[shape(line.Text)] {
			knownSize += len(line.Text)
		} else if notice == "" && interstitial.MatchString(line.Text) {
			notice = line.Text
		}
	}
	switch {
	case 2*knownSize > len(text) || last != nil && 2*knownSize > lastSize:
		return nil
	case notice != "":
		return fmt.Errorf("it showed “%s” in place of the page", prose.Clip(notice, maxQuoted))
	case lastSize > minShrinkage*len(text):
		return fmt.Errorf("it showed only “%s” in place of the page (if that is the page now, rename the source to start over)",
			prose.Clip(prose.Tidy(text), maxQuoted))
	}
	return nil
}
