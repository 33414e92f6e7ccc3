create table plans (
  id uuid primary key,
  tenant_id uuid not null references tenants,
  rule_id uuid not null references definitions,
  version_id uuid not null references versions,
  occurrence text not null,
  send_at timestamptz not null,
  audience_due_at timestamptz,
  -- When an audience service took the request, and what it called back with.
  audience_asked_at timestamptz,
  answer jsonb,
  file_id text,
  -- Set once its workflow runs.
  begun_at timestamptz,
  -- Set when an edit took its place before it had sent anything.
  replaced_at timestamptz,
  created_at timestamptz not null default now()
);
create unique index plans_once_per_occurrence on plans (rule_id, occurrence) where replaced_at is null;
create index on plans (rule_id, send_at);
create index on plans (created_at) where begun_at is null;

create table tasks (
  id uuid primary key,
  tenant_id uuid not null references tenants,
  plan_id uuid not null references plans,
  channel text not null,
  market text,
  priority integer not null default 0,
  -- It has a rate of its own, so lower priorities don't wait for it.
  paced boolean not null default false,
  -- Its rows: the plan's file, or its market's share of it.
  file_id text,
  -- Of the file's phone numbers that have no country code.
  country text,
  -- The heaviest of its routes.
  provider_id uuid not null references providers,
  routes jsonb not null,
  backup_id uuid references providers,
  -- Of its routes and its backup.
  provider_ids uuid[] not null,
  -- The task whose rows fall back to this one.
  source_id uuid,
  -- It gets its rows from the API, until this time.
  accepts_until timestamptz,
  direct boolean not null generated always as (accepts_until is not null) stored,
  -- How its messages' ids begin.
  message_prefix text not null,
  -- The version of the rule that its open rows get: the plan's, until it is amended.
  version_id uuid not null references versions,
  state text not null,
  -- Where a paused task goes on. Preparation continues during a pause, and moves this instead.
  resume_state text,
  -- The scope of the standing pause that paused it, if one did. Only that scope's resume undoes it.
  paused_by text,
  -- What it was when an edit replaced its plan.
  replaced_state text,
  cause text not null,
  send_at timestamptz not null,
  start_by timestamptz not null,
  send_by timestamptz not null,
  -- The time on each recipient's own clock, if it goes by that.
  local_time text,
  sharding_attempt integer not null default 0,
  shards integer,
  batch_rows integer,
  -- The number of rows, set when the list of parts is sealed. With a source, or where it is direct, it grows from 0.
  audience integer,
  changed_at timestamptz not null default now(),
  sharded_at timestamptz,
  started_at timestamptz,
  closed_at timestamptz,
  -- When its messages' details and files were given up.
  purged_at timestamptz,
  -- What its workflow last saw accounted for, since when, and why that doesn't move.
  progress integer not null default 0,
  progress_at timestamptz,
  stall text,
  -- What it saw a while before that, for the rate.
  earlier_progress integer not null default 0,
  earlier_at timestamptz,
  -- The variant that has won its test.
  winner text,
  traceparent text not null,
  -- After a restore: its open rows, and its failed ones, may have gone out since the backup.
  in_doubt boolean not null default false,
  failed_in_doubt boolean not null default false
);
create index on tasks (plan_id);
create index on tasks (source_id) where source_id is not null;
create index on tasks (message_prefix);
create index on tasks (tenant_id, send_at);
create index tasks_by_closing on tasks (closed_at, send_at);

create table task_transitions (
  id bigint generated always as identity primary key,
  tenant_id uuid not null,
  task_id uuid not null references tasks,
  state text not null,
  at timestamptz not null default clock_timestamp(),
  cause text not null,
  actor text not null
);
create index on task_transitions (task_id);

-- A slice of the audience file, with its rows sorted into shards.
create table parts (
  tenant_id uuid not null,
  task_id uuid not null references tasks,
  -- The offset in the file up to which rows are in this part or an earlier one.
  watermark bigint not null,
  key text not null,
  -- Shard n is the bytes from offsets[n] to offsets[n + 1], counting from 0.
  offsets jsonb not null,
  primary key (task_id, watermark)
);

-- A row here means that the shard's batches are in the ledger.
create table shards (
  tenant_id uuid not null,
  task_id uuid not null references tasks,
  shard integer not null,
  primary key (task_id, shard)
);

-- Rules and campaigns that are paused.
create table pauses (
  tenant_id uuid not null references tenants,
  scope text not null,
  name text not null,
  actor text not null,
  created_at timestamptz not null default now(),
  primary key (tenant_id, scope, name)
);
