-- An event source's latest run of failures, from the first to the last.
create table source_failures (
  source_id uuid primary key,
  since timestamptz not null,
  at timestamptz not null
);
