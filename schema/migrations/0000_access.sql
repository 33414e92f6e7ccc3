create table tenants (
  id uuid primary key default gen_random_uuid(),
  name text not null unique,
  version integer not null default 1,
  -- The channels, markets, brands and tags that it is limited to.
  grants jsonb not null default '{}',
  -- Raised when the pipelines must read the tenant's policy again.
  policy_version integer not null default 0
);

create table members (
  id uuid primary key default gen_random_uuid(),
  tenant_id uuid not null references tenants,
  name text not null,
  role text not null,
  operator boolean not null default false,
  email text,
  password_hash text,
  -- Their issuer and id in OIDC, from their first sign-in on.
  subject text,
  removed_at timestamptz
);
create unique index members_by_name on members (tenant_id, name) where removed_at is null;
create unique index members_by_email on members (tenant_id, email) where removed_at is null;

create table tokens (
  id uuid primary key default gen_random_uuid(),
  hash text not null unique,
  tenant_id uuid not null references tenants,
  member_id uuid not null references members,
  name text not null,
  -- These two narrow its member's rights.
  role text,
  scopes text[],
  session boolean not null default false,
  expires_at timestamptz,
  created_at timestamptz not null default now()
);

create table notices (
  id bigint generated always as identity primary key,
  tenant_id uuid not null references tenants,
  member_id uuid not null references members,
  subject text not null,
  text text not null,
  -- Of a notice that a member gets only once.
  key text,
  -- Part of the mail alone, and dropped with it, since it may hold a recipient's data.
  enclosure text,
  created_at timestamptz not null default now(),
  mailed_at timestamptz
);
create index on notices (member_id, id);
create index on notices (created_at);
create unique index on notices (member_id, key) where key is not null;

create table audit_log (
  id bigint generated always as identity primary key,
  tenant_id uuid not null references tenants,
  at timestamptz not null default now(),
  actor text not null,
  operation text not null,
  detail jsonb not null
);
create index on audit_log (tenant_id, id);

create function refuse_change() returns trigger language plpgsql as $$
begin
  if tg_op = 'DELETE' and current_setting('fanfare.retention', true) = 'on' then
    return null;
  end if;
  raise exception '% is append-only', tg_table_name;
end $$;

create trigger append_only before update or delete or truncate on audit_log
  for each statement execute function refuse_change();
