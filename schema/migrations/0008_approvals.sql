create table approvals (
  id uuid primary key default gen_random_uuid(),
  tenant_id uuid not null references tenants,
  kind text not null,
  -- Of what changes. For a plan, of its rule.
  name text not null,
  version integer not null,
  version_id uuid not null references versions,
  plan_id uuid unique references plans on delete cascade,
  cause text not null,
  -- The exact versions that it is for, and those that they follow. A deletion covers none.
  covers jsonb not null,
  basis jsonb not null,
  -- The approvals that must come first.
  needs uuid[] not null,
  -- Who asked, and all whose unapproved work it holds.
  author_id uuid not null references members,
  authors uuid[] not null,
  groups jsonb not null,
  terms jsonb not null,
  again_today boolean not null default false,
  -- The audience and cost that were approved.
  estimate jsonb,
  -- When each member and webhook was last told of each step.
  told jsonb not null default '{}',
  state text not null default 'pending',
  decided_by text,
  decided_at timestamptz,
  reason text,
  created_at timestamptz not null default clock_timestamp(),
  expires_at timestamptz not null,
  -- When its workflow next has something to do.
  look_at timestamptz,
  -- Set once its workflow has acted on the decision.
  closed_at timestamptz
);
create index on approvals (tenant_id, created_at);
create index on approvals (tenant_id, kind, name);
create index on approvals (version_id);
create index on approvals (look_at) where look_at is not null;
create index on approvals using gin (covers) where state = 'approved';

create table approval_events (
  id bigint generated always as identity primary key,
  tenant_id uuid not null,
  approval_id uuid not null references approvals on delete cascade,
  at timestamptz not null default now(),
  actor text not null,
  action text not null,
  detail text
);
create index on approval_events (approval_id);
