package views

import (
	"context"
	"fmt"
	"strings"

	"github.com/farecap/farecap/alerts"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/email"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/workflows"
)

// Email is a message that someone has subscribed to.
type Email struct {
	subject, body string
	// isMarkdown gives the message an HTML form too.
	isMarkdown bool
	link       Link
	// IsLastForNow says that the person has reached their hourly limit for such messages.
	IsLastForNow bool
}

const (
	lastForNowNote   = "You have had many messages like this in the last hour, so further ones are left out for a while. They are all in Farecap."
	chooseEmailsNote = "Choose what you get by email"
)

// Render returns the message, with links that start with origin.
func (e Email) Render(ctx context.Context, origin string) (email.Content, error) {
	paragraphs := []string{strings.TrimSpace(e.body), e.link.Label + ": " + origin + e.link.Href}
	if e.IsLastForNow {
		paragraphs = append(paragraphs, lastForNowNote)
	}
	paragraphs = append(paragraphs, chooseEmailsNote+": "+origin+"/account\n")
	content := email.Content{Subject: e.subject, Text: strings.Join(paragraphs, "\n\n")}
	if !e.isMarkdown {
		return content, nil
	}
	var html strings.Builder
	err := markdownEmail(e, origin).Render(ctx, &html)
	content.HTML = html.String()
	return content, err
}

// AlertEmail words an alert.
func AlertEmail(notice *alerts.Notice) Email {
	link := notice.Link()
	return Email{subject: notice.Heading(alerts.Title(notice.Type)), body: budget.WithLabels(notice.Message), link: Link{link.Path, link.Label}}
}

// DigestEmail has the whole of a finished digest.
func DigestEmail(terms *models.Terms, run *workflows.Run) Email {
	return Email{
		subject: fmt.Sprintf("Digest %s · %s · %s", run.Workflow, terms.Tenant.Name, Count(run.Changes, "change")),
		body:    run.Output, isMarkdown: true, link: Link{RunPath(terms.Tenant.Slug, run.Name, "result"), "Open the digest"},
	}
}

// StatementEmail has the lines that make up a closed statement's total.
func StatementEmail(terms *models.Terms, statement reports.Statement) Email {
	period := periodLabel(terms, statement.Period)
	var body strings.Builder
	fmt.Fprintf(&body, "The statement of %s for %s is closed.\n\n", terms.Tenant.Name, period)
	for _, line := range totalLines(&statement) {
		fmt.Fprintf(&body, "%s: %s\n", line.label, Total(line.amount))
	}
	fmt.Fprintf(&body, "Total: %s\n", Total(statement.Total))
	for _, invoiced := range statement.Invoiced {
		if invoiced.Currency != "usd" {
			fmt.Fprintf(&body, "%s: %s\n", invoicedLabel(&statement), invoiced)
		}
	}
	return Email{
		subject: fmt.Sprintf("Statement · %s · %s", terms.Tenant.Name, period),
		body:    body.String(), link: Link{statementPath("", terms, statement.Period.Start), "Open the statement"},
	}
}
