-- The person who made a key or a link, directly or through an admin key of theirs, or 0. A session
-- that a sign-in link began has the link's.
ALTER TABLE api_keys ADD COLUMN creator_id BIGINT NOT NULL DEFAULT 0;
ALTER TABLE links ADD COLUMN creator_id BIGINT NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN creator_id BIGINT NOT NULL DEFAULT 0;
CREATE INDEX api_keys_by_creator ON api_keys (creator_id, id) WHERE creator_id <> 0;

-- One email can be an admin and a member. The audit log says which of them made a key.
UPDATE api_keys SET creator_id = COALESCE((
    SELECT people.id FROM people
    WHERE people.email = api_keys.created_by AND people.created <= api_keys.created AND people.tenant_id = CASE WHEN EXISTS (
        SELECT 1 FROM audits
        WHERE audits.tenant_id = api_keys.tenant_id AND action = 'key.create' AND actor_kind = 'member'
            AND actor = api_keys.created_by AND subject LIKE '%' || api_keys.hint || '%'
    ) THEN api_keys.tenant_id ELSE 0 END
), 0) WHERE parent_id IS NULL;

UPDATE api_keys SET creator_id = COALESCE((
    SELECT MAX(maker.creator_id) FROM api_keys maker
    WHERE maker.kind = 'admin' AND maker.kind <> 'run' AND api_keys.created_by IN (maker.hint, maker.name || ' (' || maker.hint || ')')
), 0) WHERE parent_id IS NULL AND creator_id = 0;

UPDATE links SET creator_id = COALESCE((
    SELECT people.id FROM people WHERE people.tenant_id = 0 AND people.email = (
        SELECT audits.actor FROM audits JOIN people invitee ON invitee.tenant_id = audits.tenant_id AND invitee.email = audits.subject
        WHERE invitee.id = links.person_id AND action = 'link.invitation' ORDER BY audits.id DESC LIMIT 1
    )
), 0) WHERE purpose = 'invitation';

-- repeats counts the like events after the first. A resolved alert's cause has gone.
ALTER TABLE alerts ADD COLUMN repeats BIGINT NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN resolved BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE alerts SET resolved = TRUE, seen_by_admin = TRUE, seen_by_tenant = TRUE
WHERE type = 'digest.needs_review' AND NOT EXISTS (
    SELECT 1 FROM workflow_runs WHERE needs_review AND workflow_runs.tenant_id = alerts.tenant_id AND workflow_runs.name = alerts.run
);

-- Old refusals are pruned.
CREATE INDEX events_refused ON events (id) WHERE kind IN ('refusal', 'busy', 'tool_refusal');
