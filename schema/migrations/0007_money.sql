-- In millionths, by quarter of an hour, since every zone's days begin on one.
create table spend (
  tenant_id uuid not null,
  task_id uuid not null,
  provider_id uuid not null,
  at timestamptz not null,
  rule text not null,
  -- Empty where the rule has none.
  campaign text not null,
  scene text not null,
  amount bigint not null,
  primary key (task_id, at, provider_id, campaign, scene)
) with (fillfactor = 80);
create index on spend (tenant_id, at);

-- Running sums of the above. They belong to a scope and a period and not to a budget, so no edit can put them out.
create table spend_counters (
  tenant_id uuid not null,
  -- Empty where it holds for all.
  campaign text not null,
  scene text not null,
  since timestamptz not null,
  until timestamptz not null,
  spent bigint not null,
  -- Since the sweep last looked for budgets to warn of.
  moved boolean not null default true,
  primary key (tenant_id, until, since, campaign, scene)
) with (fillfactor = 50);

create function spent_within(tenant uuid, of_campaign text, of_scene text, since timestamptz, until timestamptz)
returns bigint language sql stable
  return (
    select coalesce(sum(amount), 0) from spend
    where tenant_id = tenant and at >= since and at < until and of_campaign in ('', campaign) and of_scene in ('', scene));

-- Books a charge or a refund. Where that would pass a limit, it answers "over", the room that is left, and the limit's number.
create function book(task uuid, provider uuid, charge jsonb) returns text language plpgsql as $$
declare
  tenant uuid := (select tenant_id from tasks where id = task);
  charged bigint := charge ->> 'amount';
  moment timestamptz := charge ->> 'at';
  ceiling record;
  used bigint;
begin
  perform pg_advisory_xact_lock(hashtextextended('spend:' || tenant, 0));
  for ceiling in
    select * from rows from (jsonb_to_recordset(charge -> 'limits')
      as (campaign text, scene text, since timestamptz, until timestamptz, amount bigint)) with ordinality
  loop
    select spent into used from spend_counters
    where (tenant_id, until, since, campaign, scene) = (tenant, ceiling.until, ceiling.since, ceiling.campaign, ceiling.scene);
    if not found then
      used := spent_within(tenant, ceiling.campaign, ceiling.scene, ceiling.since, ceiling.until);
      insert into spend_counters values (tenant, ceiling.campaign, ceiling.scene, ceiling.since, ceiling.until, used);
    end if;
    if used + charged > ceiling.amount then
      return format('over %s %s', ceiling.amount - used, ceiling.ordinality);
    end if;
  end loop;

  update spend_counters set spent = spent + charged, moved = true
  where tenant_id = tenant and until > moment and since <= moment
    and campaign in ('', charge ->> 'campaign') and scene in ('', charge ->> 'scene');
  insert into spend
  values (tenant, task, provider, date_bin('15 minutes', moment, 'epoch'), charge ->> 'rule', charge ->> 'campaign', charge ->> 'scene', charged)
  on conflict (task_id, at, provider_id, campaign, scene) do update set amount = spend.amount + charged;
  return null;
end $$;
