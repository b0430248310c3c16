package alerts

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// TestType is the type of the message that "send a test" sends.
const TestType models.AlertType = "webhook.test"

type standardMessage struct {
	Type      models.AlertType `json:"type"`
	Timestamp string           `json:"timestamp"`
	Data      messageData      `json:"data"`
}

type messageData struct {
	Tenant    string `json:"tenant"`
	Run       string `json:"run"`
	LimitName string `json:"limit_name,omitzero"`
	Approval  string `json:"approval,omitzero"`
	Critical  bool   `json:"critical"`
	Message   string `json:"message"`
	Count     int64  `json:"count"`
	URL       string `json:"url"`
}

type slackMessage struct {
	Text string `json:"text"`
}

// slackEscapes keep a run's name from becoming a link or an @channel.
var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func bodyOf(format Format, notice *Notice, origin string) string {
	link := notice.Link()
	if format != Slack {
		return encode(standardMessage{notice.Type, notice.At.Time().Format(time.RFC3339), messageData{
			notice.TenantSlug, notice.Run, notice.LimitName, notice.Approval(), notice.Critical, notice.Message, notice.Repeats + 1, origin + link.Path,
		}})
	}
	heading := notice.Heading("*" + Title(notice.Type) + "*")
	if notice.Critical {
		heading = ":rotating_light: " + heading
	}
	if notice.Repeats > 0 {
		heading += " · " + budget.Grouped(notice.Repeats+1) + " times so far"
	}
	text := slackEscapes.Replace(heading + "\n" + budget.WithLabels(notice.Message))
	return encode(slackMessage{text + "\n<" + slackEscapes.Replace(origin+link.Path) + "|" + link.Label + ">"})
}

// Heading follows a title with the names of the alert's tenant and run.
func (n *Notice) Heading(title string) string {
	for _, part := range []string{n.TenantName, n.Run} {
		if part != "" {
			title += " · " + part
		}
	}
	return title
}

func encode[T standardMessage | slackMessage](message T) string {
	body, _ := json.Marshal(message, jsontext.AllowInvalidUTF8(true)) // Only invalid text could fail.
	return string(body)
}

var titles = map[models.AlertType]string{
	models.LimitNear:          "Near a limit",
	models.LimitReached:       "Limit reached",
	models.RunStuck:           "Run stuck",
	models.RunStoppedByPerson: "Run stopped",
	models.ApprovalRequested:  "Approval requested",
	models.HaltSet:            "All calls halted",
	models.HaltLifted:         "Halt lifted",
	models.SuspensionSet:      "Tenant suspended",
	models.SuspensionLifted:   "Suspension lifted",
	models.DigestReady:        "Digest ready",
	models.DigestReview:       "Digest needs review",
	models.SourceUnreadable:   "Source unreadable",
	models.WorkflowFailed:     "Workflow failed",
	models.CallOverrun:        "Call cost more than its hold",
	models.LossLimitReached:   "Too many calls were interrupted",
	models.ProviderFailing:    "Provider keeps failing",
	models.ModelUnpriced:      "Model has no price",
	models.PricesChanged:      "Prices to approve",
	models.BalanceLow:         "Balance low",
	models.BalanceEmpty:       "Balance empty",
	models.AutoTopUpPaused:    "Automatic top-up paused",
	models.PaymentRefunded:    "Payment refunded",
	models.PaymentDisputed:    "Payment disputed",
	models.SyncFailed:         "Stripe sync failed",
	models.BillingNeeded:      "Billing needs attention",
	TestType:                  "Test",
}

// Title names a type of alert for people.
func Title(kind models.AlertType) string { return titles[kind] }
