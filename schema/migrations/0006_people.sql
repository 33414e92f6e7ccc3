create table contacts (
  tenant_id uuid not null,
  id text collate "C" not null,
  email text collate "C",
  phone text collate "C",
  language text,
  time_zone text,
  market text,
  brand text,
  attributes jsonb not null,
  tags text[] not null,
  primary key (tenant_id, id)
);
create index on contacts (email) where email is not null;
create index on contacts (phone) where phone is not null;
-- Those whom a row with a new email address can still mean.
create index contacts_with_only_a_phone on contacts (phone) where phone is not null and email is null;

create table suppressions (
  tenant_id uuid not null,
  channel text not null,
  -- An address, a domain after an @, or the fingerprint of an erased address.
  address text collate "C" not null,
  reason text not null,
  -- Empty where it holds for all.
  brand text not null,
  topic text not null,
  created_at timestamptz not null default now(),
  primary key (address, tenant_id, channel, reason, brand, topic)
);
create index suppressions_of_the_erased on suppressions ((split_part(address, ':', 2)::int)) where address like 'sha256:%';

create table consents (
  tenant_id uuid not null,
  channel text not null,
  address text collate "C" not null,
  -- A batch holds neighbouring hashes, so it reads a few pages of the index instead of a thousand.
  address_hash integer not null,
  source text not null,
  given_at timestamptz not null,
  primary key (address_hash, address, tenant_id, channel)
);

create table imports (
  id uuid primary key default gen_random_uuid(),
  tenant_id uuid not null references tenants,
  kind text not null,
  file_id text not null,
  options jsonb not null,
  rows integer not null,
  -- The offset in the file up to which rows are counted here.
  watermark bigint not null default 0,
  done integer not null default 0,
  created integer not null default 0,
  updated integer not null default 0,
  rejected integer not null default 0,
  warnings jsonb not null default '[]',
  failure text,
  created_at timestamptz not null default now(),
  closed_at timestamptz
);

-- The rows themselves stay in the file.
create table rejected_rows (
  import_id uuid not null references imports on delete cascade,
  line integer not null,
  cause text not null,
  primary key (import_id, line)
);

create table erasures (
  id uuid primary key default gen_random_uuid(),
  tenant_id uuid not null references tenants,
  -- Whom to look for in files. Null once it is closed.
  person jsonb,
  -- Files from before this have been searched.
  searched_at timestamptz,
  created_at timestamptz not null default now(),
  closed_at timestamptz
);

-- Lines that are erased from a file, and not yet from a task that was made from it.
create table erased_lines (
  erasure_id uuid not null references erasures,
  task_id uuid not null,
  line integer not null,
  primary key (erasure_id, task_id, line)
);
