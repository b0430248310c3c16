-- Summaries of a busy tenant's entries up to summarized_seq, for its usage by user and by key, and for one user's usage.
-- An empty name stands for no user, or no key.
CREATE TABLE user_usage (
    tenant_id     BIGINT NOT NULL,
    slot          BIGINT NOT NULL,
    user_label    TEXT   NOT NULL,
    calls         BIGINT NOT NULL,
    cost          BIGINT NOT NULL,
    possible_loss BIGINT NOT NULL,
    charge        BIGINT NOT NULL,
    unconfirmed   BIGINT NOT NULL,
    owed          BIGINT NOT NULL,
    credited      BIGINT NOT NULL,
    PRIMARY KEY (tenant_id, slot, user_label)
) {{clustered}};

CREATE TABLE key_usage (
    tenant_id     BIGINT NOT NULL,
    slot          BIGINT NOT NULL,
    key_name      TEXT   NOT NULL,
    offline       BOOLEAN NOT NULL,
    calls         BIGINT NOT NULL,
    cost          BIGINT NOT NULL,
    possible_loss BIGINT NOT NULL,
    charge        BIGINT NOT NULL,
    unconfirmed   BIGINT NOT NULL,
    owed          BIGINT NOT NULL,
    credited      BIGINT NOT NULL,
    PRIMARY KEY (tenant_id, slot, key_name, offline)
) {{clustered}};

CREATE TABLE user_usage_details (
    tenant_id     BIGINT NOT NULL,
    slot          BIGINT NOT NULL,
    user_label    TEXT   NOT NULL,
    key_name      TEXT   NOT NULL,
    task          TEXT   NOT NULL,
    model         TEXT   NOT NULL,
    calls         BIGINT NOT NULL,
    cost          BIGINT NOT NULL,
    possible_loss BIGINT NOT NULL,
    charge        BIGINT NOT NULL,
    unconfirmed   BIGINT NOT NULL,
    owed          BIGINT NOT NULL,
    credited      BIGINT NOT NULL,
    PRIMARY KEY (tenant_id, user_label, slot, key_name, task, model)
) {{clustered}};

-- All summaries share summarized_seq, so the background job makes them all again.
DELETE FROM user_summaries;
DELETE FROM top_runs;
UPDATE tenants SET summarized_seq = 0;

-- The W3C traceparent of the request that started a workflow's run.
ALTER TABLE workflow_runs ADD COLUMN trace_parent TEXT NOT NULL DEFAULT '';
