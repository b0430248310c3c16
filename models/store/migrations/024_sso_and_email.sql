-- Single sign-on and email. Their settings are rows of the settings table.

-- The provider's id for the person, from their first single sign-on.
ALTER TABLE people ADD COLUMN sso_subject TEXT NOT NULL DEFAULT '';
-- Whether their access follows their groups and domain, rather than an invitation.
ALTER TABLE people ADD COLUMN sso_managed BOOLEAN NOT NULL DEFAULT FALSE;

ALTER TABLE sessions ADD COLUMN method TEXT NOT NULL DEFAULT 'password';
UPDATE sessions SET method = 'link' WHERE key_id IS NOT NULL OR creator_id <> 0;

-- Single sign-on doesn't add a removed person again. The address is kept only as a keyed hash.
CREATE TABLE removed_people (
    tenant_id  BIGINT NOT NULL,
    email_hash TEXT   NOT NULL,
    PRIMARY KEY (tenant_id, email_hash)
);

-- What a person has chosen to get by email, separated by spaces.
ALTER TABLE people ADD COLUMN topics TEXT NOT NULL DEFAULT '';
ALTER TABLE people ADD COLUMN topics_version BIGINT NOT NULL DEFAULT 0;
CREATE INDEX people_subscribed ON people (tenant_id) WHERE topics <> '';

-- Messages that wait to be sent, and the log of the others.
CREATE TABLE emails (
    id          {{serial}},
    person_id   BIGINT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    tenant_id   BIGINT NOT NULL,
    recipient   TEXT   NOT NULL,
    kind        TEXT   NOT NULL,
    subject     TEXT   NOT NULL,
    sealed_text TEXT   NOT NULL,
    sealed_html TEXT   NOT NULL,
    message_id  TEXT   NOT NULL,
    created     BIGINT NOT NULL,
    expires     BIGINT NOT NULL,
    status      TEXT   NOT NULL,
    attempts    BIGINT NOT NULL,
    due         BIGINT NOT NULL,
    problem     TEXT   NOT NULL
);
CREATE INDEX emails_by_person ON emails (person_id, kind, created);
CREATE INDEX emails_pending ON emails (due) WHERE status = 'pending';

-- Set once the messages about a row have been queued. Nobody is told of the rows from before.
ALTER TABLE alerts ADD COLUMN emailed BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE alerts SET emailed = TRUE;
CREATE INDEX alerts_to_email ON alerts (id) WHERE NOT emailed;
ALTER TABLE statements ADD COLUMN emailed BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE statements SET emailed = TRUE;
CREATE INDEX statements_to_email ON statements (id) WHERE NOT emailed;
