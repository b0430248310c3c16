package email

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/wneessen/go-mail"

	"github.com/farecap/farecap/internal/publicnet"
	"github.com/farecap/farecap/models"
)

// sendTimeout is for the whole exchange over one message.
const sendTimeout = 20 * time.Second

// errBadAddress is for an address that can't be put in a message.
var errBadAddress = errors.New("the recipient is not an address that can be sent to")

// send delivers one message over a connection of its own.
func (s *Service) send(ctx context.Context, to server, message *Message, content Content) error {
	composed, err := s.compose(to.From, message, content)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	client, err := s.clientFor(ctx, to)
	if err != nil {
		return err
	}
	err = client.DialAndSendWithContext(ctx, composed)
	switch {
	case composed.IsDelivered(): // A failed goodbye must not send it again.
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return err
}

func (s *Service) compose(from string, message *Message, content Content) (*mail.Msg, error) {
	composed := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := composed.From(from); err != nil {
		return nil, err
	}
	if composed.To(message.Recipient) != nil {
		return nil, errBadAddress
	}
	sender := composed.GetFrom()[0].Address
	composed.SetMessageIDWithValue(message.MessageID + sender[strings.LastIndex(sender, "@"):])
	composed.SetDateWithValue(message.Created.Time())
	composed.SetGenHeader("Auto-Submitted", "auto-generated") // So that no out-of-office reply comes back.
	composed.Subject(content.Subject)
	composed.SetBodyString(mail.TypeTextPlain, content.Text)
	if content.HTML != "" {
		composed.AddAlternativeString(mail.TypeTextHTML, content.HTML)
	}
	return composed, nil
}

// clientFor returns a client whose connection is closed when ctx ends, even if the server has gone silent.
func (s *Service) clientFor(ctx context.Context, to server) (*mail.Client, error) {
	password, err := s.store.Vault.Open(to.SealedPassword)
	if err != nil {
		return nil, err
	}
	origin, err := url.Parse(s.Origin)
	if err != nil {
		return nil, err
	}
	tlsConfig := &tls.Config{ServerName: to.Host, RootCAs: s.RootCAs}
	dial := func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		if to.Security == ImplicitTLS {
			return tls.Client(conn, tlsConfig), nil
		}
		return conn, nil
	}
	policy := mail.NoTLS
	if to.Security == StartTLS {
		policy = mail.TLSMandatory
	}
	options := []mail.Option{
		mail.WithPort(int(to.port())), mail.WithTLSPolicy(policy), mail.WithTLSConfig(tlsConfig), mail.WithDialContextFunc(dial),
		mail.WithHELO(origin.Hostname()), mail.WithTimeout(sendTimeout),
	}
	if to.Username != "" {
		mechanisms := mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin, mail.SMTPAuthCramMD5)
		options = append(options, mechanisms, mail.WithUsername(to.Username), mail.WithPassword(password))
	}
	return mail.NewClient(to.Host, options...)
}

// refusalOf returns the class of the reply with which the server refused this one message: 4 for now, or 5 for good.
// It is 0 for any other error, such as an outage, a wrong password or a refused sender, which every message would meet.
func refusalOf(err error) (class int) {
	if errors.Is(err, errBadAddress) {
		return permanentRefusal
	}
	refusal, ok := errors.AsType[*mail.SendError](err)
	if !ok || refusal.Reason != mail.ErrSMTPRcptTo && refusal.Reason != mail.ErrSMTPDataClose {
		return 0
	}
	return refusal.ErrorCode() / 100
}

const permanentRefusal = 5

// explain words an error for an admin.
func explain(err error) string {
	const maxLength = 400
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = context.DeadlineExceeded
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "it does not start with TLS on this port, so try STARTTLS"
	}
	if strings.Contains(err.Error(), "does not support STARTTLS") { // The library has no type for this error.
		return "it does not support STARTTLS on this port, so check the port and the security"
	}
	text, _, _ := strings.Cut(publicnet.Explain(err), ", affected ")
	return models.Storable(strings.TrimPrefix(strings.TrimPrefix(text, "dial failed: "), "send failed: "), maxLength)
}
