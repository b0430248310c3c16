-- worker names the process that is at work on a run. Finding another's name there means that it died at work.
ALTER TABLE workflow_runs ADD COLUMN worker TEXT NOT NULL DEFAULT '';
ALTER TABLE workflow_runs ADD COLUMN crashes BIGINT NOT NULL DEFAULT 0;
ALTER TABLE workflow_runs ADD COLUMN unread_sources BIGINT NOT NULL DEFAULT 0;
ALTER TABLE workflow_baselines ADD COLUMN unreadable BOOLEAN NOT NULL DEFAULT FALSE;

CREATE TABLE workflow_tool_calls (
    run_id    BIGINT  NOT NULL REFERENCES workflow_runs (id) ON DELETE CASCADE,
    turn      BIGINT  NOT NULL,
    position  BIGINT  NOT NULL,
    name      TEXT    NOT NULL,
    arguments TEXT    NOT NULL,
    status    TEXT    NOT NULL,
    failed    BOOLEAN NOT NULL,
    result    TEXT    NOT NULL,
    PRIMARY KEY (run_id, turn, position)
);

-- Each source's reading is now a step of its own. An unfinished digest fetches again, so the answers
-- that it saved by the number of a change may no longer be about that change.
DELETE FROM workflow_steps WHERE name = 'fetch' OR name LIKE 'condense/%' OR name LIKE 'classify/%';

-- When the tenant was suspended. That time is not counted against max_seconds_per_run.
ALTER TABLE tenants ADD COLUMN suspensions TEXT;
