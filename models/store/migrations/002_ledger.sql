-- Every call writes to these tables, so they have no foreign keys and as few full indexes as will do.

CREATE TABLE nodes (
    id   {{serial}},
    seen BIGINT NOT NULL
);

CREATE TABLE accounts (
    tenant_id             BIGINT PRIMARY KEY,
    version               BIGINT NOT NULL DEFAULT 0,
    seq                   BIGINT NOT NULL DEFAULT 0,
    last_at               BIGINT NOT NULL DEFAULT 0,
    backdated             BIGINT NOT NULL DEFAULT 0,
    calls                 BIGINT NOT NULL DEFAULT 0,
    cost                  BIGINT NOT NULL DEFAULT 0,
    charge                BIGINT NOT NULL DEFAULT 0,
    unconfirmed           BIGINT NOT NULL DEFAULT 0,
    owed                  BIGINT NOT NULL DEFAULT 0,
    owed_offline          BIGINT NOT NULL DEFAULT 0,
    credited              BIGINT NOT NULL DEFAULT 0,
    day_start             BIGINT NOT NULL DEFAULT 0,
    day_end               BIGINT NOT NULL DEFAULT 0,
    day_used              BIGINT NOT NULL DEFAULT 0,
    day_tool_calls        BIGINT NOT NULL DEFAULT 0,
    day_risk              BIGINT NOT NULL DEFAULT 0,
    day_irreversible      BIGINT NOT NULL DEFAULT 0,
    day_runs              BIGINT NOT NULL DEFAULT 0,
    month_start           BIGINT NOT NULL DEFAULT 0,
    month_end             BIGINT NOT NULL DEFAULT 0,
    month_used            BIGINT NOT NULL DEFAULT 0,
    month_covered         BIGINT NOT NULL DEFAULT 0,
    month_covered_offline BIGINT NOT NULL DEFAULT 0,
    prior_start           BIGINT NOT NULL DEFAULT 0,
    prior_end             BIGINT NOT NULL DEFAULT 0,
    prior_used            BIGINT NOT NULL DEFAULT 0,
    prior_covered         BIGINT NOT NULL DEFAULT 0,
    prior_covered_offline BIGINT NOT NULL DEFAULT 0
) {{clustered}};

CREATE TABLE runs (
    id           {{id}},
    tenant_id    BIGINT  NOT NULL,
    name         TEXT    NOT NULL,
    user_label   TEXT    NOT NULL,
    workflow_id  BIGINT  NOT NULL,
    status       TEXT    NOT NULL,
    idle         BOOLEAN NOT NULL,
    flags        BIGINT  NOT NULL,
    started      BIGINT  NOT NULL,
    last_at      BIGINT  NOT NULL,
    cap          BIGINT  NOT NULL,
    charge       BIGINT  NOT NULL,
    cost         BIGINT  NOT NULL,
    unconfirmed  BIGINT  NOT NULL,
    saved        BIGINT  NOT NULL,
    calls        BIGINT  NOT NULL,
    cache_hits   BIGINT  NOT NULL,
    turns        BIGINT  NOT NULL,
    tokens       BIGINT  NOT NULL,
    tool_calls   BIGINT  NOT NULL,
    risk         BIGINT  NOT NULL,
    irreversible BIGINT  NOT NULL,
    state        TEXT    NOT NULL
);
CREATE UNIQUE INDEX runs_by_name ON runs (tenant_id, name);
CREATE INDEX runs_by_tenant ON runs (tenant_id, id);
-- SQLite uses a partial index only for a query that repeats its condition word for word.
CREATE INDEX runs_unfinished ON runs (status, id) WHERE status <> 'finished';
CREATE INDEX runs_flagged ON runs (id) WHERE flags <> 0;
CREATE INDEX runs_flagged_by_tenant ON runs (tenant_id, id) WHERE flags <> 0;
CREATE INDEX runs_halted_by_tenant ON runs (tenant_id, status, id) WHERE status IN ('paused', 'stopped', 'failed');
CREATE INDEX runs_by_user ON runs (user_label, id) WHERE user_label <> '';
CREATE INDEX runs_by_workflow ON runs (workflow_id, id) WHERE workflow_id <> 0;

CREATE TABLE holds (
    id           {{id}},
    tenant_id    BIGINT NOT NULL,
    run_id       BIGINT NOT NULL,
    node_id      BIGINT NOT NULL,
    at           BIGINT NOT NULL,
    task         TEXT   NOT NULL,
    model        TEXT   NOT NULL,
    flags        BIGINT NOT NULL,
    charge       BIGINT NOT NULL,
    tokens       BIGINT NOT NULL,
    output_limit BIGINT NOT NULL
);
-- Few holds are open at once, but PostgreSQL keeps deleted rows in the table until it vacuums.
{{postgres}} CREATE INDEX holds_by_tenant ON holds (tenant_id);

CREATE TABLE entries (
    tenant_id     BIGINT NOT NULL,
    seq           BIGINT NOT NULL,
    run_id        BIGINT NOT NULL,
    hold_id       BIGINT NOT NULL,
    ref           TEXT   NOT NULL,
    at            BIGINT NOT NULL,
    slot          BIGINT NOT NULL,
    kind          TEXT   NOT NULL,
    task          TEXT   NOT NULL,
    model         TEXT   NOT NULL,
    flags         BIGINT NOT NULL,
    input_tokens  BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    cost          BIGINT NOT NULL,
    charge        BIGINT NOT NULL,
    unconfirmed   BIGINT NOT NULL,
    covered       BIGINT NOT NULL,
    owed          BIGINT NOT NULL,
    credited      BIGINT NOT NULL,
    saved         BIGINT NOT NULL,
    saved_cost    BIGINT NOT NULL,
    detail        TEXT   NOT NULL,
    PRIMARY KEY (tenant_id, seq)
);
CREATE INDEX entries_by_run ON entries (run_id, seq);
CREATE UNIQUE INDEX entries_by_ref ON entries (tenant_id, run_id, ref) WHERE ref <> '';

CREATE TABLE events (
    id           {{id}},
    tenant_id    BIGINT NOT NULL,
    run_id       BIGINT NOT NULL,
    at           BIGINT NOT NULL,
    kind         TEXT   NOT NULL,
    name         TEXT   NOT NULL,
    ref          TEXT   NOT NULL,
    risk         BIGINT NOT NULL,
    irreversible BIGINT NOT NULL,
    detail       TEXT   NOT NULL
);
CREATE INDEX events_by_run ON events (run_id, id);
CREATE INDEX events_by_tenant ON events (tenant_id, id);
CREATE INDEX events_by_ref ON events (run_id, ref) WHERE ref <> '';

CREATE TABLE rollups (
    slot          BIGINT NOT NULL,
    tenant_id     BIGINT NOT NULL,
    task          TEXT   NOT NULL,
    model         TEXT   NOT NULL,
    first_at      BIGINT NOT NULL,
    last_at       BIGINT NOT NULL,
    first_seq     BIGINT NOT NULL,
    last_seq      BIGINT NOT NULL,
    runs          BIGINT NOT NULL,
    calls         BIGINT NOT NULL,
    cache_hits    BIGINT NOT NULL,
    input_tokens  BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    cost          BIGINT NOT NULL,
    charge        BIGINT NOT NULL,
    unconfirmed   BIGINT NOT NULL,
    covered       BIGINT NOT NULL,
    owed          BIGINT NOT NULL,
    credited      BIGINT NOT NULL,
    saved         BIGINT NOT NULL,
    saved_cost    BIGINT NOT NULL,
    PRIMARY KEY (slot, tenant_id, task, model)
) {{clustered}};
CREATE INDEX rollups_by_tenant ON rollups (tenant_id, slot);
