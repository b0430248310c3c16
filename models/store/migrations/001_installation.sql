-- Times are microseconds since 1970, and money is nano-dollars.

CREATE TABLE installation (
    generation   BIGINT NOT NULL,
    secret_check TEXT   NOT NULL
);
INSERT INTO installation VALUES (1, '');

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE audits (
    id         {{serial}},
    at         BIGINT NOT NULL,
    actor      TEXT   NOT NULL,
    actor_kind TEXT   NOT NULL,
    tenant_id  BIGINT NOT NULL,
    action     TEXT   NOT NULL,
    subject    TEXT   NOT NULL,
    changes    TEXT
);
CREATE INDEX audits_by_tenant ON audits (tenant_id, id);

CREATE TABLE plans (
    id             {{serial}},
    version        BIGINT  NOT NULL,
    name           TEXT    NOT NULL UNIQUE,
    monthly_fee    BIGINT  NOT NULL,
    markup         BIGINT  NOT NULL,
    included       BIGINT  NOT NULL,
    bill_usage     BOOLEAN NOT NULL,
    allowed_models TEXT,
    members_may    TEXT,
    observe_only   BOOLEAN NOT NULL,
    unbounded_call BIGINT  NOT NULL,
    policy         TEXT    NOT NULL
);
INSERT INTO plans (version, name, monthly_fee, markup, included, bill_usage, members_may, observe_only, unbounded_call, policy)
VALUES (1, 'default', 0, 0, 0, TRUE, '["caps","routes","workflows"]', FALSE, 0,
        '{"max_usd_per_run":"1","max_usd_per_day":"10","max_usd_per_month":"100"}');

CREATE TABLE tenants (
    id              {{serial}},
    version         BIGINT  NOT NULL,
    slug            TEXT    NOT NULL UNIQUE,
    name            TEXT    NOT NULL,
    plan_id         BIGINT  NOT NULL REFERENCES plans (id),
    time_zone       TEXT    NOT NULL,
    period_start    BIGINT  NOT NULL,
    stripe_anchor   BIGINT  NOT NULL,
    stripe_customer TEXT    NOT NULL,
    bill_from       BIGINT  NOT NULL,
    suspended       BOOLEAN NOT NULL,
    policy          TEXT    NOT NULL,
    top_up          TEXT    NOT NULL,
    created         BIGINT  NOT NULL,
    closed          BIGINT  NOT NULL
);
CREATE INDEX tenants_by_customer ON tenants (stripe_customer);

CREATE TABLE alerts (
    id             {{serial}},
    tenant_id      BIGINT  NOT NULL,
    type           TEXT    NOT NULL,
    once           TEXT    NOT NULL,
    run            TEXT    NOT NULL,
    limit_name     TEXT    NOT NULL,
    critical       BOOLEAN NOT NULL,
    message        TEXT    NOT NULL,
    at             BIGINT  NOT NULL,
    dispatched     BOOLEAN NOT NULL,
    seen_by_admin  BOOLEAN NOT NULL,
    seen_by_tenant BOOLEAN NOT NULL,
    UNIQUE (tenant_id, type, once)
);
CREATE INDEX alerts_by_tenant ON alerts (tenant_id, id);
CREATE INDEX alerts_to_dispatch ON alerts (id) WHERE NOT dispatched;
