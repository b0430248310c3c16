-- A tenant's fee from an instant until its next row. Rows are only ever added.
CREATE TABLE fees (
    id          {{serial}},
    tenant_id   BIGINT NOT NULL,
    since       BIGINT NOT NULL,
    plan        TEXT   NOT NULL,
    monthly_fee BIGINT NOT NULL
);
CREATE INDEX fees_by_tenant ON fees (tenant_id, since);

CREATE INDEX tenants_by_plan ON tenants (plan_id);
