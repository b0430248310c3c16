package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/internal/publicnet"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/workflows/agent"
	"github.com/farecap/farecap/workflows/source"
)

// The limits of a workflow.
const (
	MaxSources     = 50
	MaxServers     = 10
	maxPastedBytes = 512 << 10
	maxTextLength  = 64 << 10
)

// Change names the fields of a workflow to change.
type Change struct {
	Version           *int64                        `json:"version,omitempty" doc:"The version that was read. If it has changed since, the response is 409."`
	Kind              models.Field[Kind]            `json:"kind,omitzero" doc:"digest or agent. It can't be changed later."`
	Schedule          models.Field[string]          `json:"schedule,omitzero" doc:"A cron expression of five fields, in the tenant's time zone."`
	ScheduleSuspended models.Field[bool]            `json:"schedule_suspended,omitzero" doc:"Set automatically when a tool call is refused. Clear it to resume the schedule."`
	Cap               models.Field[budget.Money]    `json:"max_usd_per_run,omitzero" doc:"The lower of this and the policy's applies. A digest's default is 0.05."`
	Sources           models.Field[[]source.Source] `json:"sources,omitzero" doc:"A digest's sources, each with a url or a text."`
	Instructions      models.Field[string]          `json:"instructions,omitzero"`
	Task              models.Field[string]          `json:"task,omitzero"`
	Servers           models.Field[[]ServerChange]  `json:"mcp_servers,omitzero"`
}

// ServerChange is an MCP server as a person gives it.
type ServerChange struct {
	Name  string  `json:"name,omitempty"`
	URL   string  `json:"url"`
	Token *string `json:"token,omitempty" doc:"If omitted, the token stored for this url is kept."`
}

func (c *Change) apply(w *Workflow, vault *store.Vault) (err error) {
	nameErr := models.CheckID("name", w.Name)
	if err = store.Expect(&w.Versioned, c.Version); err != nil {
		return cmp.Or(nameErr, err)
	}
	if err = c.applyKind(w); err != nil {
		return cmp.Or(nameErr, err)
	}
	c.Schedule.Apply(&w.Schedule, "")
	c.ScheduleSuspended.Apply(&w.ScheduleSuspended, false)
	w.Schedule = strings.Join(strings.Fields(w.Schedule), " ")
	w.ScheduleSuspended = w.ScheduleSuspended && w.Schedule != ""
	if w.Schedule != "" {
		_, err = parseSchedule(w.Schedule)
	}
	c.Cap.ApplyOptional(&w.Cap)
	if w.Kind == Digest {
		w.Cap = cmp.Or(w.Cap, new(DefaultDigestCap))
		return errors.Join(nameErr, err, c.applyDigest(&w.Work))
	}
	return errors.Join(nameErr, err, c.applyAgent(&w.Work.Agent, vault))
}

func (c *Change) applyKind(w *Workflow) error {
	before := w.Kind
	switch c.Kind.Apply(&w.Kind, ""); {
	case w.Kind != Digest && w.Kind != Agent:
		return models.Invalid("kind", "must be digest or agent")
	case before != "" && before != w.Kind:
		return models.Invalid("kind", "can't be changed: make a new workflow")
	case w.Kind == Digest && cmp.Or(c.Instructions.Value, c.Task.Value) != nil, w.Kind == Digest && c.Servers.Value != nil:
		return models.Invalid("kind", "is digest, which takes no instructions, task or mcp_servers")
	case w.Kind == Agent && c.Sources.Value != nil:
		return models.Invalid("sources", "are for a digest, and this is an agent")
	}
	return nil
}

func (c *Change) applyDigest(work *Work) error {
	c.Sources.Apply(&work.Sources, nil)
	work.Sources = slices.Clone(work.Sources)
	if len(work.Sources) == 0 || len(work.Sources) > MaxSources {
		return models.Invalid("sources", "must list from 1 to %d sources", MaxSources)
	}
	names := map[string]bool{}
	pasted := 0
	var errs []error
	for at := range work.Sources {
		watched := &work.Sources[at]
		field := fmt.Sprintf("sources[%d].", at)
		errs = append(errs, cleanSource(watched, field, names))
		pasted += len(watched.Text)
		if pasted > maxPastedBytes && watched.Text != "" {
			errs = append(errs, models.Invalid(field+"text", "brings the total pasted text above %d KiB", maxPastedBytes>>10))
		}
	}
	return errors.Join(errs...)
}

func cleanSource(watched *source.Source, field string, takenNames map[string]bool) error {
	watched.URL = strings.TrimSpace(watched.URL)
	watched.Text = strings.TrimSpace(strings.ReplaceAll(models.Storable(watched.Text, len(watched.Text)), "\r\n", "\n"))
	if (watched.URL == "") == (watched.Text == "") {
		return models.Invalid(field+"url", "or a text must be given, but not both")
	}
	if watched.Text != "" {
		watched.Name = cmp.Or(strings.TrimSpace(watched.Name), "Pasted text")
	} else if err := cleanAddress(field, &watched.Name, &watched.URL); err != nil {
		return err
	}
	return claimName(takenNames, field, watched.Name)
}

func (c *Change) applyAgent(brief *agent.Brief, vault *store.Vault) (err error) {
	c.Instructions.Apply(&brief.Instructions, "")
	c.Task.Apply(&brief.Task, "")
	textErr := errors.Join(cleanText("instructions", &brief.Instructions), cleanText("task", &brief.Task))
	if brief.Instructions+brief.Task == "" {
		textErr = models.Invalid("instructions", "or a task must be given")
	}
	if c.Servers.Named {
		var changes []ServerChange
		c.Servers.Apply(&changes, nil)
		brief.Servers, err = changedServers(brief.Servers, changes, vault)
	}
	return errors.Join(textErr, err)
}

// changedServers keeps a token only for the address that it was given for, so that nobody can have it sent to their own.
func changedServers(stored []agent.Server, changes []ServerChange, vault *store.Vault) (servers []agent.Server, err error) {
	if len(changes) > MaxServers {
		return nil, models.Invalid("mcp_servers", "may list %d servers at most", MaxServers)
	}
	names := map[string]bool{}
	var errs []error
	for at, change := range changes {
		server := agent.Server{Name: change.Name, URL: change.URL}
		field := fmt.Sprintf("mcp_servers[%d].", at)
		if err = cleanAddress(field, &server.Name, &server.URL); err != nil {
			errs = append(errs, err)
			continue
		}
		if change.Token != nil {
			token := strings.TrimSpace(*change.Token)
			if len(token) > maxTextLength/8 || strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }) {
				errs = append(errs, models.Invalid(field+"token", "must be one line of plain characters, of at most 8 KiB"))
			}
			server.SealedToken = vault.Seal(strings.TrimPrefix(token, "Bearer "))
		} else if known := storedServer(stored, server); known >= 0 {
			server.SealedToken = stored[known].SealedToken
		}
		errs = append(errs, claimName(names, field, server.Name))
		servers = append(servers, server)
	}
	return servers, errors.Join(errs...)
}

// storedServer returns the index of the stored server with the same address, or -1. Of several, it prefers the same name.
func storedServer(stored []agent.Server, server agent.Server) int {
	if at := slices.IndexFunc(stored, func(old agent.Server) bool { return old.URL == server.URL && old.Name == server.Name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(stored, func(old agent.Server) bool { return old.URL == server.URL })
}

// cleanAddress names an address after itself if it has no name.
func cleanAddress(field string, name, address *string) (err error) {
	*address, err = publicnet.CleanURL(*address)
	if err != nil {
		return models.Invalid(field+"url", "%s", err)
	}
	parsed, err := url.Parse(*address)
	if err == nil {
		*name = cmp.Or(strings.TrimSpace(*name), models.Storable(parsed.Host+strings.TrimSuffix(parsed.Path, "/"), models.MaxNameLength))
	}
	return err
}

func claimName(taken map[string]bool, field, name string) error {
	if taken[name] {
		return models.Invalid(field+"name", "must differ from the others")
	}
	taken[name] = true
	return models.CheckName(field+"name", name)
}

func cleanText(field string, text *string) error {
	if len(*text) > maxTextLength {
		return models.Invalid(field, "may have at most %d KiB", maxTextLength>>10)
	}
	*text = strings.TrimSpace(strings.ReplaceAll(models.Storable(*text, maxTextLength), "\r\n", "\n"))
	return nil
}
