CREATE TABLE webhooks (
    id            {{serial}},
    version       BIGINT NOT NULL,
    -- 0 for one that hears of the whole installation.
    tenant_id     BIGINT NOT NULL,
    name          TEXT   NOT NULL,
    sealed_url    TEXT   NOT NULL,
    sealed_secret TEXT   NOT NULL,
    format        TEXT   NOT NULL,
    events        TEXT,
    UNIQUE (tenant_id, name)
);

CREATE TABLE deliveries (
    id         {{serial}},
    webhook_id BIGINT NOT NULL REFERENCES webhooks (id) ON DELETE CASCADE,
    message_id TEXT   NOT NULL,
    type       TEXT   NOT NULL,
    body       TEXT   NOT NULL,
    created    BIGINT NOT NULL,
    status     TEXT   NOT NULL,
    attempts   BIGINT NOT NULL,
    due        BIGINT NOT NULL,
    outcome    TEXT   NOT NULL
);
CREATE INDEX deliveries_by_webhook ON deliveries (webhook_id, id);
CREATE INDEX deliveries_pending ON deliveries (webhook_id, due) WHERE status = 'pending';

CREATE INDEX alerts_new_to_admins ON alerts (id) WHERE NOT seen_by_admin;
