-- The generation of the latest edit that outdated what is cached of each tenant. Tenant 0 stands for all that is cached.
CREATE TABLE cache_edits (
    tenant_id  BIGINT PRIMARY KEY,
    generation BIGINT NOT NULL
);
CREATE INDEX cache_edits_by_generation ON cache_edits (generation);
