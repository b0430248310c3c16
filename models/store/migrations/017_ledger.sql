-- The generation of the latest edit that outdated what is cached of each tenant. Tenant 0 stands for all that is cached.
CREATE TABLE cache_edits (
    tenant_id  BIGINT PRIMARY KEY,
    generation BIGINT NOT NULL
);
CREATE INDEX cache_edits_by_generation ON cache_edits (generation);

-- An account's counters are a list in one column. The ledger counts an empty list again from its rollups and events.
ALTER TABLE accounts ADD COLUMN counters TEXT NOT NULL DEFAULT '[]';
ALTER TABLE accounts DROP COLUMN day_start;
ALTER TABLE accounts DROP COLUMN day_end;
ALTER TABLE accounts DROP COLUMN day_used;
ALTER TABLE accounts DROP COLUMN day_tool_calls;
ALTER TABLE accounts DROP COLUMN day_risk;
ALTER TABLE accounts DROP COLUMN day_irreversible;
ALTER TABLE accounts DROP COLUMN day_runs;
ALTER TABLE accounts DROP COLUMN month_used;
ALTER TABLE accounts DROP COLUMN prior_used;

-- The key that made each call, and the end user that it was for.
ALTER TABLE holds ADD COLUMN key_id BIGINT NOT NULL DEFAULT 0;
ALTER TABLE holds ADD COLUMN user_label TEXT NOT NULL DEFAULT '';
ALTER TABLE entries ADD COLUMN key_id BIGINT NOT NULL DEFAULT 0;
ALTER TABLE entries ADD COLUMN user_label TEXT NOT NULL DEFAULT '';
