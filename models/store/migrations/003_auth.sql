-- Keys, links and sessions are kept only as hashes.

CREATE TABLE api_keys (
    id             {{serial}},
    hash           TEXT    NOT NULL UNIQUE,
    hint           TEXT    NOT NULL,
    kind           TEXT    NOT NULL,
    name           TEXT    NOT NULL,
    tenant_id      BIGINT  NOT NULL,
    run            TEXT    NOT NULL,
    create_tenants BOOLEAN NOT NULL,
    -- A run key ends with the key that made it, or a leaked key could outlive its revocation.
    parent_id      BIGINT  REFERENCES api_keys (id) ON DELETE CASCADE,
    created        BIGINT  NOT NULL,
    created_by     TEXT    NOT NULL,
    last_used      BIGINT  NOT NULL
);
CREATE INDEX api_keys_by_tenant ON api_keys (tenant_id, id);
CREATE INDEX api_keys_by_parent ON api_keys (parent_id);
CREATE INDEX api_keys_of_runs ON api_keys (created) WHERE kind = 'run';
CREATE INDEX api_keys_lasting ON api_keys (id) WHERE kind <> 'run';

-- An admin's tenant_id is 0.
CREATE TABLE people (
    id            {{serial}},
    email         TEXT    NOT NULL,
    tenant_id     BIGINT  NOT NULL,
    read_only     BOOLEAN NOT NULL,
    invited       BOOLEAN NOT NULL,
    password_hash TEXT    NOT NULL,
    created       BIGINT  NOT NULL,
    last_sign_in  BIGINT  NOT NULL,
    UNIQUE (tenant_id, email)
);
CREATE INDEX people_by_email ON people (email);

CREATE TABLE links (
    hash      TEXT    PRIMARY KEY,
    purpose   TEXT    NOT NULL,
    person_id BIGINT  REFERENCES people (id) ON DELETE CASCADE,
    -- The key that made the link, if one did.
    key_id    BIGINT  REFERENCES api_keys (id) ON DELETE CASCADE,
    read_only BOOLEAN NOT NULL,
    expires   BIGINT  NOT NULL
);
CREATE INDEX links_by_person ON links (person_id);
CREATE INDEX links_by_key ON links (key_id);

CREATE TABLE sessions (
    hash      TEXT    PRIMARY KEY,
    person_id BIGINT  NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    key_id    BIGINT  REFERENCES api_keys (id) ON DELETE CASCADE,
    read_only BOOLEAN NOT NULL,
    expires   BIGINT  NOT NULL
);
CREATE INDEX sessions_by_person ON sessions (person_id);
CREATE INDEX sessions_by_key ON sessions (key_id);

CREATE TABLE sign_in_attempts (
    subject TEXT   PRIMARY KEY,
    tries   BIGINT NOT NULL,
    expires BIGINT NOT NULL
);
