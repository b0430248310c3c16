CREATE TABLE workflows (
    id                 {{serial}},
    version            BIGINT  NOT NULL,
    tenant_id          BIGINT  NOT NULL REFERENCES tenants (id),
    name               TEXT    NOT NULL,
    kind               TEXT    NOT NULL,
    schedule           TEXT    NOT NULL,
    schedule_suspended BOOLEAN NOT NULL,
    -- The time zone in which the next start was worked out.
    schedule_zone      TEXT    NOT NULL,
    cap                BIGINT,
    work               TEXT    NOT NULL,
    UNIQUE (tenant_id, name)
);

CREATE TABLE workflow_baselines (
    workflow_id BIGINT NOT NULL REFERENCES workflows (id) ON DELETE CASCADE,
    source      TEXT   NOT NULL,
    lines       TEXT,
    PRIMARY KEY (workflow_id, source)
);

-- One row for each of the ledger's runs that a workflow started, with the same id. It outlives the workflow.
CREATE TABLE workflow_runs (
    id           {{id}},
    tenant_id    BIGINT  NOT NULL,
    name         TEXT    NOT NULL,
    workflow_id  BIGINT  NOT NULL,
    workflow     TEXT    NOT NULL,
    kind         TEXT    NOT NULL,
    state        TEXT    NOT NULL,
    progress     TEXT    NOT NULL,
    changes      BIGINT  NOT NULL,
    iterations   BIGINT  NOT NULL,
    by_rules     BOOLEAN NOT NULL,
    needs_review BOOLEAN NOT NULL,
    note         TEXT    NOT NULL,
    failed       BOOLEAN NOT NULL,
    approved_by  TEXT    NOT NULL,
    comments     TEXT,
    input        TEXT    NOT NULL,
    output       TEXT    NOT NULL
);
CREATE INDEX workflow_runs_by_workflow ON workflow_runs (workflow_id, id);
CREATE INDEX workflow_runs_by_tenant ON workflow_runs (tenant_id, id);
CREATE INDEX workflow_runs_open ON workflow_runs (state, tenant_id) WHERE state <> 'ended';
CREATE INDEX workflow_runs_to_review ON workflow_runs (tenant_id, id) WHERE needs_review;

CREATE TABLE workflow_steps (
    run_id BIGINT NOT NULL REFERENCES workflow_runs (id) ON DELETE CASCADE,
    name   TEXT   NOT NULL,
    result TEXT   NOT NULL,
    PRIMARY KEY (run_id, name)
);
