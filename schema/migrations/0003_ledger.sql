create table batches (
  id bigint generated always as identity primary key,
  tenant_id uuid not null,
  task_id uuid not null references tasks,
  -- Where its rows are in the object store. Where they are inline, there is no key, and the start is its first line.
  key text not null,
  start integer not null,
  length integer not null,
  rows text,
  lines integer[],
  -- Lines that may no longer be claimed.
  cancelled integer[] not null default '{}',
  provider_id uuid not null,
  -- Set while its next rows are in doubt at a provider, and so can't fail over.
  bound_to uuid,
  fed_to uuid,
  -- The provider of its last claim.
  claimed_for uuid,
  -- A byte per row.
  states bytea not null,
  -- For each open row that has had to wait: until when, in epoch milliseconds, how often it was throttled,
  -- and the provider that it is in doubt at, if its task has a backup.
  waits jsonb not null default '{}',
  -- Null once every row has its outcome.
  due_at timestamptz,
  fed_until timestamptz,
  lease_until timestamptz,
  fence integer not null default 0,
  writes integer not null default 0
) with (fillfactor = 50);
create index on batches (task_id, start);
create index batches_by_due_time on batches (task_id, due_at, id) where due_at is not null;
create index batches_under_way on batches (task_id) where fed_until is not null;

-- Which batch of a shard has each of its lines, in pages of 65,536 lines.
create table line_pages (
  tenant_id uuid not null,
  task_id uuid not null,
  page integer not null,
  first_batch bigint not null,
  entries bytea not null,
  primary key (task_id, page, first_batch)
);
alter table line_pages alter column entries set storage external;

-- Outcome records that the recorder has not written yet.
create table outcomes (
  batch_id bigint not null,
  number integer not null,
  tenant_id uuid not null,
  traceparent text not null,
  record text not null,
  published_at timestamptz,
  created_at timestamptz not null default now(),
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

-- Adds batches with their rows inline. The caller raises their tasks' audiences in the same transaction.
create function add_batches(given jsonb, lease interval, cancelled integer[]) returns setof batches language sql
begin atomic
  insert into batches (tenant_id, task_id, key, start, length, rows, lines, cancelled, provider_id, states, due_at, fed_to, fed_until)
  select t.tenant_id, t.id, '', (select min(line) from unnest(g.lines) line), 0, g.rows, g.lines, cancelled, g.provider_id,
    decode(repeat('00', cardinality(g.lines)), 'hex'), coalesce(g.due_at, now()), g.provider_id, case when g.fed then now() + lease end
  from jsonb_to_recordset(given) as g(task_id uuid, provider_id uuid, rows text, lines integer[], due_at timestamptz, fed boolean)
  join tasks t on t.id = g.task_id
  returning batches.*;
end;

-- The one write of a lease's holder: claims, settles, charges, fallbacks, renewal and release together.
-- A write that claims names the version of the rule that its messages were rendered from.
-- It is a function because the task's state must be read with a snapshot taken after the lock.
create function write_batch(
  batch bigint, holder integer, write_number integer, claims_for uuid, new_states bytea, charge jsonb, new_waits jsonb,
  new_due_at timestamptz, new_bound_to uuid, lease interval, outcome_record text, trace text,
  provider uuid, cancellations_seen integer, fallbacks jsonb
) returns text language plpgsql as $$
declare
  held record;
  over text;
begin
  if claims_for is not null then
    perform pg_advisory_xact_lock_shared(task_lock(task_id)) from batches where id = batch;
    perform pg_advisory_xact_lock_shared(claims_lock());
  end if;
  select tenant_id, task_id, fence, writes, cancelled, cardinality(cancelled) > cancellations_seen as cancelled_since
  into held from batches where id = batch for no key update;
  if held.fence is distinct from holder then
    return 'fenced';
  end if;
  -- The holder repeats a write whose answer it lost.
  if held.writes >= write_number then
    return 'written';
  end if;
  if claims_for is not null and (held.cancelled_since or not exists (
    select from tasks where id = held.task_id and state = 'sending' and send_by > clock_timestamp()
      and version_id = claims_for and hold_on(tenant_id, provider) is null
  )) then
    return 'refused';
  end if;
  if charge is not null then
    over := book(held.task_id, provider, charge);
    if over is not null then
      return over;
    end if;
  end if;

  update batches
  set states = new_states, waits = new_waits, writes = write_number, lease_until = clock_timestamp() + lease,
      due_at = case when lease is not null then due_at when held.cancelled_since and new_due_at > now() then now() else new_due_at end,
      bound_to = case when lease is null then new_bound_to else bound_to end,
      fed_until = case when lease is not null then fed_until end,
      claimed_for = case when claims_for is null then claimed_for else provider end
  where id = batch;
  if outcome_record is not null then
    insert into outcomes (batch_id, number, tenant_id, traceparent, record)
    values (batch, write_number, held.tenant_id, trace, outcome_record);
  end if;
  if fallbacks is not null then
    update tasks set audience = audience + (select sum(cardinality(lines)) from add_batches(fallbacks, null, held.cancelled))
    where source_id = held.task_id;
  end if;
  return 'written';
end $$;
