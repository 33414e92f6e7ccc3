-- A provider belongs to the platform; a grant lets a tenant use it.
create table providers (
  id uuid primary key default gen_random_uuid(),
  name text not null unique,
  version integer not null,
  spec jsonb not null,
  sealed_settings text not null
);

create table provider_grants (
  tenant_id uuid not null references tenants,
  provider_id uuid not null references providers,
  primary key (tenant_id, provider_id)
);

-- One row per named entry of any other kind. What it says is in its versions.
create table definitions (
  id uuid primary key default gen_random_uuid(),
  tenant_id uuid not null references tenants,
  kind text not null,
  name text not null,
  version integer not null,
  approved_version integer,
  approved_at timestamptz,
  -- Of the request that approved it.
  traceparent text,
  -- A rule has no plan until after this: that day's had gone when its time was edited.
  covered_until timestamptz,
  deleted_at timestamptz,
  unique (tenant_id, kind, name)
);

create index rules_of_scenes on definitions (tenant_id) where kind = 'rules' and name like 'scene.%';

create table versions (
  id uuid primary key default gen_random_uuid(),
  tenant_id uuid not null references tenants,
  definition_id uuid not null references definitions,
  version integer not null,
  spec jsonb not null,
  pins jsonb,
  author_id uuid not null references members,
  created_at timestamptz not null default now(),
  unique (definition_id, version)
);

create trigger append_only before update or delete or truncate on versions
  for each statement execute function refuse_change();

create table files (
  tenant_id uuid not null references tenants,
  id text not null,
  key text not null,
  columns jsonb not null,
  rows integer not null,
  bytes bigint not null,
  created_at timestamptz not null default now(),
  primary key (tenant_id, id)
);
