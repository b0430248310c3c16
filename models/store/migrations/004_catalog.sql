CREATE TABLE providers (
    id          {{serial}},
    version     BIGINT NOT NULL,
    name        TEXT   NOT NULL UNIQUE,
    protocol    TEXT   NOT NULL,
    base_url    TEXT   NOT NULL,
    sealed_key  TEXT   NOT NULL,
    limit_field TEXT   NOT NULL
);

CREATE TABLE overrides (
    id       {{serial}},
    version  BIGINT NOT NULL,
    name     TEXT   NOT NULL UNIQUE,
    settings TEXT   NOT NULL
);

-- At most one row: a price catalogue that an admin loaded in place of the built-in one.
CREATE TABLE price_files (
    id   {{serial}},
    date TEXT NOT NULL,
    data {{bytes}} NOT NULL
);
