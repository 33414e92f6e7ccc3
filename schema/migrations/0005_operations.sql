-- Rows that ran out of attempts, and records that could not be read. The latter may have no tenant.
create table dead_letters (
  id bigint generated always as identity primary key,
  tenant_id uuid,
  at timestamptz not null default now(),
  task_id uuid,
  line integer,
  address text,
  topic text,
  cause text not null
);
create index on dead_letters (tenant_id, id);
create index on dead_letters (task_id);
create index on dead_letters (at);

-- Changes to suppressions that are not in Kafka yet, where a copy outlives a restore.
create table suppression_events (
  id bigint generated always as identity primary key,
  tenant_id uuid not null,
  record text not null
);

-- Occurrences that may have gone out after the backup. By name, because the rule may be newer than the backup.
create table doubted_occurrences (
  tenant text not null,
  rule text not null,
  occurrence text not null,
  created_at timestamptz not null default now(),
  primary key (tenant, rule, occurrence)
);
