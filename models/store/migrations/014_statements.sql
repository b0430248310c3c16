-- A tenant keeps the history of its links and its calendars, so that no change rewrites the past.
ALTER TABLE tenants ADD COLUMN linked     BIGINT NOT NULL DEFAULT 0;
ALTER TABLE tenants ADD COLUMN past_links TEXT;
ALTER TABLE tenants ADD COLUMN calendars  TEXT;

-- Negotiated terms. NULL follows the plan.
ALTER TABLE tenants ADD COLUMN own_monthly_fee       BIGINT;
ALTER TABLE tenants ADD COLUMN own_markup            BIGINT;
ALTER TABLE tenants ADD COLUMN own_included          BIGINT;
ALTER TABLE tenants ADD COLUMN own_max_usd_per_run   BIGINT;
ALTER TABLE tenants ADD COLUMN own_max_usd_per_day   BIGINT;
ALTER TABLE tenants ADD COLUMN own_max_usd_per_month BIGINT;

-- Entries up to legacy_seq keep format 11's rules for trials and credits. The server's first start
-- stores the ended periods of each tenant with legacy_periods as format 11 showed them.
ALTER TABLE tenants ADD COLUMN legacy_seq     BIGINT  NOT NULL DEFAULT 0;
ALTER TABLE tenants ADD COLUMN legacy_periods BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE tenants SET legacy_periods = TRUE;
UPDATE tenants SET legacy_seq = COALESCE((SELECT seq FROM accounts WHERE tenant_id = tenants.id), 0) WHERE stripe_customer <> '';

CREATE TABLE top_ups (
    tenant_id BIGINT NOT NULL REFERENCES tenants (id),
    ref       TEXT   NOT NULL,
    day       BIGINT NOT NULL,
    month     BIGINT NOT NULL,
    PRIMARY KEY (tenant_id, ref)
);

ALTER TABLE billing_cursors RENAME COLUMN bill_from TO at;

ALTER TABLE stripe_customers ADD COLUMN tenant_id        BIGINT NOT NULL DEFAULT 0;
ALTER TABLE stripe_customers ADD COLUMN watch_until      BIGINT NOT NULL DEFAULT 0;
ALTER TABLE stripe_customers ADD COLUMN trial_start      BIGINT NOT NULL DEFAULT 0;
ALTER TABLE stripe_customers ADD COLUMN trial_end        BIGINT NOT NULL DEFAULT 0;
ALTER TABLE stripe_customers ADD COLUMN pricing          TEXT;
ALTER TABLE stripe_customers ADD COLUMN difference_until BIGINT NOT NULL DEFAULT 0;
ALTER TABLE stripe_customers ADD COLUMN counted_twice    BIGINT NOT NULL DEFAULT 0;
ALTER TABLE stripe_customers ADD COLUMN read_from        BIGINT NOT NULL DEFAULT 0;
ALTER TABLE stripe_customers ADD COLUMN final_to         BIGINT NOT NULL DEFAULT 0;

-- What is owed and not billed, with the reason: a range of entries, or an amount that a person decided.
CREATE TABLE exclusions (
    id        {{serial}},
    tenant_id BIGINT  NOT NULL REFERENCES tenants (id),
    live      BOOLEAN NOT NULL,
    reason    TEXT    NOT NULL,
    first_seq BIGINT  NOT NULL,
    last_seq  BIGINT  NOT NULL,
    first_at  BIGINT  NOT NULL,
    last_at   BIGINT  NOT NULL,
    owed      BIGINT  NOT NULL,
    credited  BIGINT  NOT NULL
);
CREATE INDEX exclusions_by_tenant ON exclusions (tenant_id, live);

-- Format 11 left the entries from before a link as gaps between batches.
INSERT INTO exclusions (tenant_id, live, reason, first_seq, last_seq, first_at, last_at, owed, credited)
SELECT gaps.tenant_id, gaps.live, 'before_link', MIN(e.seq), MAX(e.seq), MIN(e.at), MAX(e.at),
    SUM(CASE WHEN gaps.live AND e.model IN ('demo-small', 'demo-large') THEN 0 ELSE e.owed END), 0
FROM (
    SELECT tenant_id, live, first_seq AS next_seq, COALESCE(MAX(last_seq) OVER (
        PARTITION BY tenant_id, live ORDER BY first_seq, last_seq ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ), 0) AS previous_seq
    FROM (
        SELECT tenant_id, live, first_seq, last_seq FROM batches WHERE last_seq > 0
        UNION SELECT tenant_id, live, seq + 1, seq FROM billing_cursors
    ) claimed
) gaps JOIN entries e ON e.tenant_id = gaps.tenant_id AND e.seq > gaps.previous_seq AND e.seq < gaps.next_seq
GROUP BY gaps.tenant_id, gaps.live, gaps.next_seq;

INSERT INTO exclusions (tenant_id, live, reason, first_seq, last_seq, first_at, last_at, owed, credited)
SELECT tenant_id, live, 'written_off', 0, 0, created, created, value, 0 FROM batches WHERE state = 'waived';

-- Credit on its way to Stripe, as an invoice item or a credit note.
CREATE TABLE stripe_credits (
    id           {{serial}},
    identifier   TEXT    NOT NULL UNIQUE,
    tenant_id    BIGINT  NOT NULL REFERENCES tenants (id),
    live         BOOLEAN NOT NULL,
    customer     TEXT    NOT NULL,
    subscription TEXT    NOT NULL,
    invoice      TEXT    NOT NULL,
    invoice_paid BOOLEAN NOT NULL,
    tax_behavior TEXT    NOT NULL,
    value        BIGINT  NOT NULL,
    currency     TEXT    NOT NULL,
    minor        BIGINT  NOT NULL,
    state        TEXT    NOT NULL,
    stripe_id    TEXT    NOT NULL,
    key_number   BIGINT  NOT NULL,
    key_since    BIGINT  NOT NULL,
    missed       BIGINT  NOT NULL,
    note         TEXT    NOT NULL,
    created      BIGINT  NOT NULL
);
CREATE INDEX stripe_credits_by_customer ON stripe_credits (customer, live);
CREATE INDEX stripe_credits_by_tenant ON stripe_credits (tenant_id, live);
CREATE INDEX stripe_credits_open ON stripe_credits (live, customer) WHERE state IN ('sending', 'pending', 'held');

-- Closed periods. A row is written once, and never changed.
CREATE TABLE statements (
    id               {{serial}},
    tenant_id        BIGINT  NOT NULL REFERENCES tenants (id),
    period_start     BIGINT  NOT NULL,
    period_end       BIGINT  NOT NULL,
    closed           BIGINT  NOT NULL,
    live             BOOLEAN NOT NULL,
    through_stripe   BOOLEAN NOT NULL,
    plan             TEXT    NOT NULL,
    monthly_fee      BIGINT  NOT NULL,
    price_difference BIGINT  NOT NULL,
    document         TEXT    NOT NULL,
    UNIQUE (tenant_id, period_end)
);
CREATE INDEX statements_by_end ON statements (period_end);

-- The lines of Stripe's final invoices. Each goes on one statement.
CREATE TABLE invoice_items (
    id           {{serial}},
    tenant_id    BIGINT  NOT NULL REFERENCES tenants (id),
    live         BOOLEAN NOT NULL,
    statement_id BIGINT  NOT NULL,
    invoice      TEXT    NOT NULL,
    number       TEXT    NOT NULL,
    line         TEXT    NOT NULL,
    kind         TEXT    NOT NULL,
    description  TEXT    NOT NULL,
    at           BIGINT  NOT NULL,
    currency     TEXT    NOT NULL,
    minor        BIGINT  NOT NULL,
    value        BIGINT  NOT NULL,
    UNIQUE (live, invoice, line)
);
CREATE INDEX invoice_items_by_statement ON invoice_items (statement_id, tenant_id);

-- Every customer is visited again, to read its prices.
UPDATE stripe_customers SET due = 0;
UPDATE stripe_customers SET misfit = '', visited = 0 WHERE misfit IN ('not_dollars', 'wrong_price');
