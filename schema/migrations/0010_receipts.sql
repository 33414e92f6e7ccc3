-- Receipts that are taken and not yet applied, many to a row. Fanfare's own have no provider.
create table receipt_queue (
  id bigint generated always as identity primary key,
  provider_id uuid,
  receipts text not null,
  count integer not null,
  received_at timestamptz not null default now(),
  due_at timestamptz not null default now()
);
create index on receipt_queue (due_at, id);
alter table receipt_queue alter column receipts set storage external;

-- The first receipt of each sort for each message. So one that comes again changes nothing.
create table receipts (
  batch_id bigint not null,
  at timestamptz not null,
  tenant_id uuid not null,
  line integer not null,
  own boolean not null,
  type text collate "C" not null,
  mark text collate "C" not null,
  detail text,
  primary key (batch_id, line, type, own, mark)
);

-- Messages that have reached each step, by the quarter of an hour in which they were sent.
create table receipt_counts (
  tenant_id uuid not null,
  task_id uuid not null,
  at timestamptz not null,
  provider text not null,
  variant text not null,
  step text not null,
  count integer not null,
  -- Of conversions, in millionths.
  amount numeric not null,
  primary key (task_id, at, provider, variant, step)
) with (fillfactor = 80);
create index on receipt_counts (tenant_id, at);
create index on receipt_counts (at);

-- What a vendor reported of messages that the ledger doesn't have as sent through it.
create table stray_receipts (
  provider_id uuid not null,
  reference text not null,
  at timestamptz not null,
  primary key (provider_id, reference)
);
create index on stray_receipts (provider_id, at);

-- How far a provider's receipts are collected: its API's cursor, or a file's size and time.
create table receipt_cursors (
  provider_id uuid not null,
  -- Empty for the API.
  file text not null,
  cursor text not null,
  is_read boolean not null default false,
  primary key (provider_id, file)
);

create table collections (
  provider_id uuid primary key,
  at timestamptz not null,
  failure text,
  failing_since timestamptz
);

-- Where tracked links lead. One that is a single message's has its line, and the others 0.
create table links (
  id bigint generated always as identity primary key,
  tenant_id uuid not null,
  task_id uuid not null,
  message_prefix text not null,
  line integer not null,
  url text not null
);
create unique index on links (task_id, line, md5(url));

create table conversions (
  tenant_id uuid not null,
  id text not null,
  message_id uuid,
  created_at timestamptz not null default now(),
  primary key (tenant_id, id)
);

-- A vendor's own totals for the messages of a day, in UTC.
create table vendor_summaries (
  provider_id uuid not null,
  day date not null,
  totals jsonb not null,
  primary key (provider_id, day)
);

-- A message arrived at a sentinel address.
create table sightings (
  address text not null,
  at timestamptz not null,
  primary key (address, at)
);

create table findings (
  provider_id uuid not null,
  day date not null,
  kind text not null,
  text text not null,
  found_at timestamptz not null default now(),
  -- Set when a later look no longer finds it.
  resolved_at timestamptz,
  primary key (provider_id, day, kind)
);
