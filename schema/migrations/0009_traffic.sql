-- What one pipeline process has learnt of a provider, for the others to act on.
create table provider_health (
  provider_id uuid primary key references providers,
  held_until timestamptz not null,
  -- Its breaker is open, and no request has got through since.
  down boolean not null
);

-- The lanes that have more partitions than usual.
create table lanes (
  tenant_id uuid not null references tenants,
  provider_id uuid not null references providers,
  direct boolean not null,
  partitions integer not null,
  primary key (tenant_id, provider_id, direct)
);

-- Which row of a plan has each address on a channel that rows fall back to. They come one by one, so no shard can tell.
create table fallback_addresses (
  plan_id uuid not null references plans on delete cascade,
  -- Of the channel and the address.
  hash uuid not null,
  line integer not null,
  primary key (plan_id, hash)
);

create table idempotency_keys (
  tenant_id uuid not null,
  key text collate "C" not null,
  body_hash text not null,
  answer text not null,
  created_at timestamptz not null default now(),
  primary key (tenant_id, key)
);
create index on idempotency_keys using brin (created_at);

create table inbox_messages (
  id uuid primary key,
  tenant_id uuid not null,
  contact_id text collate "C" not null,
  subject text,
  text text not null,
  created_at timestamptz not null default now(),
  expires_at timestamptz not null,
  delivered_at timestamptz,
  read_at timestamptz
);
create index on inbox_messages (tenant_id, contact_id, created_at);
create index on inbox_messages (expires_at);
