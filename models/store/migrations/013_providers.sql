ALTER TABLE providers ADD COLUMN vendor TEXT NOT NULL DEFAULT '';
ALTER TABLE providers ADD COLUMN sealed_headers TEXT NOT NULL DEFAULT '';

-- Headers that one tenant's calls send to one provider. provider is a name, as the environment's have no row.
CREATE TABLE tenant_provider_headers (
    tenant_id      BIGINT NOT NULL,
    provider       TEXT   NOT NULL,
    sealed_headers TEXT   NOT NULL,
    PRIMARY KEY (provider, tenant_id)
);

-- What a Messages thread's tools mean for the calls that continue it without repeating them.
ALTER TABLE provider_objects ADD COLUMN tools TEXT NOT NULL DEFAULT '';

-- Catalogue lines from the price feed. state is added or approved for one in force, and pending or declined for one that is not.
CREATE TABLE feed_prices (
    id      {{serial}},
    vendor  TEXT NOT NULL,
    model   TEXT NOT NULL,
    state   TEXT NOT NULL,
    date    TEXT NOT NULL,
    listing TEXT NOT NULL
);

-- Models that calls have asked for, and that had no price. tenant_id is the first tenant to ask.
CREATE TABLE unpriced_models (
    name      TEXT   PRIMARY KEY,
    tenant_id BIGINT NOT NULL,
    at        BIGINT NOT NULL
);
