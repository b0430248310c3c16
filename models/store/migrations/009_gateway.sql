-- Answers on cached routes. cost has the usage and the prices that a hit saves.
CREATE TABLE cached_answers (
    digest       TEXT      PRIMARY KEY,
    tenant_id    BIGINT    NOT NULL,
    stored_at    BIGINT    NOT NULL,
    expires      BIGINT    NOT NULL,
    size         BIGINT    NOT NULL,
    streamed     BOOLEAN   NOT NULL,
    output_limit BIGINT    NOT NULL,
    cost         TEXT      NOT NULL,
    body         {{bytes}} NOT NULL
);
CREATE INDEX cached_answers_by_age ON cached_answers (stored_at, size, expires);
CREATE INDEX cached_answers_by_tenant ON cached_answers (tenant_id);

-- Budget lines, by a digest of the messages before them.
CREATE TABLE budget_lines (
    tenant_id BIGINT    NOT NULL,
    id        {{bytes}} NOT NULL,
    line      TEXT      NOT NULL,
    at        BIGINT    NOT NULL,
    PRIMARY KEY (tenant_id, id)
) {{clustered}};
CREATE INDEX budget_lines_by_age ON budget_lines (at);

-- What a tenant's calls have made at a provider. tokens bounds what recalling it adds to a prompt.
CREATE TABLE provider_objects (
    tenant_id BIGINT NOT NULL,
    id        TEXT   NOT NULL,
    tokens    BIGINT NOT NULL,
    withheld  TEXT   NOT NULL,
    at        BIGINT NOT NULL,
    PRIMARY KEY (tenant_id, id)
) {{clustered}};
CREATE INDEX provider_objects_by_age ON provider_objects (at);
