CREATE TABLE jobs (
    kind         TEXT   NOT NULL,
    key          TEXT   NOT NULL,
    due          BIGINT NOT NULL,
    -- version rises with every Put, so that a Put during a run is not lost when the run ends.
    version      BIGINT NOT NULL DEFAULT 0,
    failures     BIGINT NOT NULL DEFAULT 0,
    lease        TEXT   NOT NULL DEFAULT '',
    leased_until BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (kind, key)
);
CREATE INDEX jobs_by_due ON jobs (kind, due);
