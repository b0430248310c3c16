-- The row outlives its secret, so that a trigger which is turned on again has the same address.
CREATE TABLE workflow_triggers (
    workflow_id   BIGINT NOT NULL PRIMARY KEY REFERENCES workflows (id) ON DELETE CASCADE,
    public_id     TEXT   NOT NULL UNIQUE,
    sealed_secret TEXT   NOT NULL,
    secret_set    BIGINT NOT NULL,
    -- The latest request that was turned away before its signature was accepted.
    rejected      BIGINT NOT NULL,
    rejection     TEXT   NOT NULL
);

CREATE TABLE trigger_deliveries (
    id          {{serial}},
    workflow_id BIGINT NOT NULL REFERENCES workflows (id) ON DELETE CASCADE,
    delivery_id TEXT   NOT NULL,
    received    BIGINT NOT NULL,
    attempts    BIGINT NOT NULL,
    run         TEXT   NOT NULL,
    refusal     TEXT   NOT NULL,
    UNIQUE (workflow_id, delivery_id)
);
CREATE INDEX trigger_deliveries_by_workflow ON trigger_deliveries (workflow_id, id);
CREATE INDEX trigger_deliveries_by_age ON trigger_deliveries (received);
