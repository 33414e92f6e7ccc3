create table batches (
  id bigint generated always as identity primary key,
  tenant_id uuid not null,
  task_id uuid not null references tasks,
  -- Where its rows are in the object store.
  key text not null,
  start integer not null,
  length integer not null,
  -- A byte per row.
  states bytea not null,
  -- For each open row that has had to wait: until when, in epoch milliseconds, and how often it was throttled.
  waits jsonb not null default '{}',
  -- Null once every row has its outcome.
  due_at timestamptz,
  fed_until timestamptz,
  lease_until timestamptz,
  fence integer not null default 0,
  writes integer not null default 0
) with (fillfactor = 50);
create index on batches (task_id);
create index batches_by_due_time on batches (task_id, due_at, id) where due_at is not null;
create index batches_under_way on batches (task_id) where fed_until is not null;

-- Outcome records that the recorder has not written yet.
create table outcomes (
  batch_id bigint not null,
  number integer not null,
  tenant_id uuid not null,
  traceparent text not null,
  record text not null,
  published_at timestamptz,
  primary key (batch_id, number)
);
-- A record lives for moments, so compressing it would be wasted.
alter table outcomes alter column record set storage external;

-- The pipeline processes that are alive, which divide each provider's concurrency.
create table pipelines (
  id uuid primary key,
  seen_at timestamptz not null
);

-- Since when Postgres has taken writes. A crash or a failover empties it, and the first pipeline that is back fills it.
-- The postmaster's own start time won't do: it lies before the replay of the log.
create unlogged table uptime (
  since timestamptz not null
);
create unique index on uptime ((true));
insert into uptime values (now());

-- The nodes that the platform operator has bypassed or held.
create table node_switches (
  node text primary key,
  mode text not null
);

-- The tenants and providers that the platform operator holds.
create table holds (
  scope text not null,
  target_id uuid primary key
);

-- What keeps a tenant from sending through a provider, if anything does.
create function hold_on(tenant uuid, provider uuid) returns text language sql stable
  return coalesce(
    (select 'the node ' || min(node) from node_switches where mode = 'held'),
    (select 'this ' || min(scope) from holds where target_id in (tenant, provider)));

-- Claims take it shared, and a hold exclusively.
create function claims_lock() returns bigint language sql immutable
  return hashtextextended('claims', 0);

create function task_lock(task uuid) returns bigint language sql immutable
  return hashtextextended(task::text, 0);

-- The one write of a lease's holder: claims, settles, charges, renewal and release together.
-- A write that claims names the version of the rule that its messages were rendered from.
-- It is a function because the task's state must be read with a snapshot taken after the lock.
create function write_batch(
  batch bigint, holder integer, write_number integer, claims_for uuid, new_states bytea, new_waits jsonb,
  new_due_at timestamptz, lease interval, outcome_record text, trace text, charge jsonb
) returns text language plpgsql as $$
declare
  held record;
  over text;
begin
  if claims_for is not null then
    perform pg_advisory_xact_lock_shared(task_lock(task_id)) from batches where id = batch;
    perform pg_advisory_xact_lock_shared(claims_lock());
  end if;
  select tenant_id, task_id, fence, writes into held from batches where id = batch for no key update;
  if held.fence is distinct from holder then
    return 'fenced';
  end if;
  -- The holder repeats a write whose answer it lost.
  if held.writes >= write_number then
    return 'written';
  end if;
  if claims_for is not null and not exists (
    select from tasks where id = held.task_id and state = 'sending' and send_by > clock_timestamp()
      and version_id = claims_for and hold_on(tenant_id, provider_id) is null
  ) then
    return 'refused';
  end if;
  if charge is not null then
    over := book(held.task_id, charge);
    if over is not null then
      return over;
    end if;
  end if;

  update batches
  set states = new_states, waits = new_waits, writes = write_number, lease_until = clock_timestamp() + lease,
      due_at = case when lease is null then new_due_at else due_at end,
      fed_until = case when lease is not null then fed_until end
  where id = batch;
  if outcome_record is not null then
    insert into outcomes (batch_id, number, tenant_id, traceparent, record)
    values (batch, write_number, held.tenant_id, trace, outcome_record);
  end if;
  return 'written';
end $$;
