-- The part of a hold that its run's cap need not hold, because the provider's prompt cache is relied on.
ALTER TABLE holds ADD COLUMN run_discount BIGINT NOT NULL DEFAULT 0;

-- What a call that ended without usage may have cost beyond what was booked.
ALTER TABLE entries ADD COLUMN possible_loss BIGINT NOT NULL DEFAULT 0;
ALTER TABLE rollups ADD COLUMN possible_loss BIGINT NOT NULL DEFAULT 0;

-- A run whose calls were all refused doesn't count against max_runs_per_day.
ALTER TABLE runs ADD COLUMN uncounted BOOLEAN NOT NULL DEFAULT FALSE;

CREATE INDEX runs_unconfirmed ON runs (tenant_id, id) WHERE unconfirmed > 0;
