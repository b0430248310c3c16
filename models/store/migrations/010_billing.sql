-- Test mode and live mode keep separate books: every row here belongs to one of them.

CREATE TABLE stripe_customers (
    id            TEXT    NOT NULL,
    live          BOOLEAN NOT NULL,
    lease         TEXT    NOT NULL DEFAULT '',
    lease_until   BIGINT  NOT NULL DEFAULT 0,
    period_start  BIGINT  NOT NULL DEFAULT 0,
    period_end    BIGINT  NOT NULL DEFAULT 0,
    misfit        TEXT    NOT NULL DEFAULT '',
    failure       TEXT    NOT NULL DEFAULT '',
    difference    BIGINT  NOT NULL DEFAULT 0,
    difference_at BIGINT  NOT NULL DEFAULT 0,
    checked_from  BIGINT  NOT NULL DEFAULT 0,
    invoiced_to   BIGINT  NOT NULL DEFAULT 0,
    visited       BIGINT  NOT NULL DEFAULT 0,
    claim_at      BIGINT  NOT NULL DEFAULT 0,
    due           BIGINT  NOT NULL DEFAULT 0,
    PRIMARY KEY (id, live)
);

CREATE TABLE billing_cursors (
    id         {{serial}},
    version    BIGINT  NOT NULL,
    tenant_id  BIGINT  NOT NULL REFERENCES tenants (id),
    live       BOOLEAN NOT NULL,
    bill_from  BIGINT  NOT NULL,
    seq        BIGINT  NOT NULL,
    owed       BIGINT  NOT NULL,
    credited   BIGINT  NOT NULL,
    carry      BIGINT  NOT NULL,
    identifier TEXT    NOT NULL,
    UNIQUE (tenant_id, live)
);

CREATE TABLE batches (
    id           {{serial}},
    identifier   TEXT    NOT NULL UNIQUE,
    tenant_id    BIGINT  NOT NULL REFERENCES tenants (id),
    live         BOOLEAN NOT NULL,
    customer     TEXT    NOT NULL,
    meter        TEXT    NOT NULL,
    first_seq    BIGINT  NOT NULL,
    last_seq     BIGINT  NOT NULL,
    first_at     BIGINT  NOT NULL,
    last_at      BIGINT  NOT NULL,
    owed         BIGINT  NOT NULL,
    credited     BIGINT  NOT NULL,
    carried_in   BIGINT  NOT NULL,
    value        BIGINT  NOT NULL,
    state        TEXT    NOT NULL,
    stamp        BIGINT  NOT NULL,
    deadline     BIGINT  NOT NULL,
    attempts     BIGINT  NOT NULL,
    last_attempt BIGINT  NOT NULL,
    missed       BIGINT  NOT NULL,
    replaces     BIGINT  NOT NULL,
    note         TEXT    NOT NULL,
    created      BIGINT  NOT NULL
);
CREATE INDEX batches_by_customer ON batches (customer, live, stamp);
CREATE INDEX batches_by_tenant ON batches (tenant_id, live, stamp);
CREATE INDEX batches_open ON batches (live, customer) WHERE state IN ('ready', 'uncertain', 'accepted', 'held');

CREATE TABLE invoice_lines (
    id           {{serial}},
    customer     TEXT    NOT NULL,
    live         BOOLEAN NOT NULL,
    invoice      TEXT    NOT NULL,
    number       TEXT    NOT NULL,
    period_start BIGINT  NOT NULL,
    period_end   BIGINT  NOT NULL,
    billed       BIGINT  NOT NULL,
    batched      BIGINT  NOT NULL,
    verdict      TEXT    NOT NULL,
    UNIQUE (customer, live, invoice, period_start)
);
CREATE INDEX invoice_lines_open ON invoice_lines (live, customer) WHERE verdict IN ('waiting', 'differs');
