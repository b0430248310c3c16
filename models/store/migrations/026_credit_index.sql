-- A balance's pace, a what-if and a statement each read a tenant's credits in a span.
CREATE INDEX entries_of_credits ON entries (tenant_id, at) WHERE kind = 'credit';
