import type { Platform } from '../infra/platform.ts';

export const roleNames = ['api', 'workflows', 'pipeline', 'recorder'] as const;
export type RoleName = (typeof roleNames)[number];

/** Resolves once the role works, with the function that drains it. */
export type Role = (platform: Platform) => Promise<() => Promise<void>>;
