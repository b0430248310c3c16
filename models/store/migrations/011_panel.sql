-- The overview counts the runs that a limit stopped. 3072 is the flags refused and tool_refused.
CREATE INDEX runs_refused ON runs (id) WHERE flags & 3072 <> 0;
