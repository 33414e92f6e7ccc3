import type { Platform } from '../infra/platform.ts';

export const childRoles = ['workflows', 'pipeline', 'recorder'] as const;
export type ChildRole = (typeof childRoles)[number];

/** The `api` role has the routes of `public` too. */
export const defaultRoles = ['api', ...childRoles] as const;
export const roleNames = [...defaultRoles, 'public'] as const;
export type RoleName = (typeof roleNames)[number];

/** Resolves once the role works, with the function that drains it. */
export type Role = (platform: Platform) => Promise<() => Promise<void>>;
