-- Webhooks and alerts on their way out.
create table deliveries (
  id uuid primary key default gen_random_uuid(),
  tenant_id uuid not null,
  way text not null,
  target text not null,
  body text not null,
  attempts integer not null default 0,
  created_at timestamptz not null default now(),
  due_at timestamptz not null default clock_timestamp()
);
create index on deliveries (due_at);
create index on deliveries (tenant_id, way, md5(target), due_at);

create index definitions_that_watch on definitions (kind, tenant_id) where kind in ('webhooks', 'alertRules', 'alertRoutes');

create view subscriptions as
  select d.tenant_id as tenant, d.name, v.spec ->> 'url' as url, v.spec -> 'events' as events
  from definitions d join versions v on v.definition_id = d.id and v.version = d.version
  where d.kind = 'webhooks' and d.deleted_at is null;

create function announce(owner uuid, event text, data json) returns void language sql
begin atomic
  insert into deliveries (tenant_id, way, target, body)
  select owner, 'webhook', name, json_build_object('type', event, 'timestamp', now(), 'data', data)::text
  from subscriptions where tenant = owner and events ? event;
end;

create function announce_transition() returns trigger language plpgsql as $$
begin
  perform announce(new.tenant_id, 'task', json_build_object(
    'task', t.id, 'rule', d.name, 'channel', t.channel, 'market', t.market, 'state', new.state, 'cause', new.cause, 'at', new.at))
  from tasks t join plans p on p.id = t.plan_id join definitions d on d.id = p.rule_id where t.id = new.task_id;
  return null;
end $$;
create trigger announce after insert on task_transitions for each row execute function announce_transition();

create function announce_suppressions() returns trigger language plpgsql as $$
begin
  perform announce(new.tenant_id, 'suppressions', new.record::json)
  -- An erasure moves a suppression to a fingerprint, and lifts nothing.
  where current_setting('fanfare.hiding', true) is distinct from 'on';
  return null;
end $$;
create trigger announce after insert on suppression_events for each row execute function announce_suppressions();

-- Sums since the beginning, for metrics. A step is an outcome, or a type of receipt.
create table totals (
  tenant_id uuid not null,
  channel text not null,
  provider text not null,
  step text not null,
  node text not null,
  reason text not null,
  count bigint not null,
  primary key (tenant_id, channel, provider, step, node, reason)
) with (fillfactor = 50);

-- The platform's own have no tenant.
create table alerts (
  id uuid primary key default gen_random_uuid(),
  tenant_id uuid,
  name text not null,
  severity text not null,
  what text not null,
  look text not null,
  advice text not null,
  opened_at timestamptz not null default now(),
  seen_at timestamptz not null default now(),
  told_at timestamptz not null default now(),
  acknowledged_by text,
  resolved_at timestamptz
);
create unique index on alerts (tenant_id, name) nulls not distinct where resolved_at is null;
create index on alerts (tenant_id, opened_at);

-- When any process last looked for alerts, and when the sweep last ran.
create table watch (
  looked_at timestamptz not null,
  swept_at timestamptz not null
);
insert into watch values ('epoch', now());
