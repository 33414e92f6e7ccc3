alter table tasks
  add column changed_at timestamptz not null default now(),
  add column sharded_at timestamptz,
  -- What its workflow last saw accounted for, and since when.
  add column progress integer not null default 0,
  add column progress_at timestamptz,
  -- Why it makes no progress.
  add column stall text,
  -- Its open rows may have gone out after the backup that the database was restored from.
  add column in_doubt boolean not null default false,
  -- When its messages' details and files were deleted for their age.
  add column purged_at timestamptz;

alter table plans add column audience_due_at timestamptz;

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

-- The nodes that the platform operator has bypassed or held.
create table node_switches (
  node text primary key,
  mode text not null
);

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

create or replace function refuse_change() returns trigger language plpgsql as $$
begin
  if tg_op = 'DELETE' and current_setting('fanfare.retention', true) = 'on' then
    return null;
  end if;
  raise exception '% is append-only', tg_table_name;
end $$;
