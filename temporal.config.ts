export const taskQueue = 'fanfare';

/** Work on files has a queue of its own, so that it can't take the slots that a pause needs. */
export const shardingQueue = 'fanfare-sharding';

/** Making an audience can wait minutes on a download. */
export const audiencesQueue = 'fanfare-audiences';

/** Imports and erasures, which must hold up no plan. A tenant has one of each kind under way. */
export const choresQueue = 'fanfare-chores';

/** Collecting and reconciling wait on vendors. */
export const vendorsQueue = 'fanfare-vendors';

/** How many activities of each a process runs at once. */
export const slowQueues = { [shardingQueue]: 3, [audiencesQueue]: 16, [choresQueue]: 4, [vendorsQueue]: 8 };

/** Keyword attributes that an operator can filter by in Temporal's UI. */
export const searchAttributes = {
  tenant: 'FanfareTenant',
  rule: 'FanfareRule',
  plan: 'FanfarePlan',
  task: 'FanfareTask',
  channel: 'FanfareChannel',
  state: 'FanfareState',
  /** `yes` once a task may have sent something. */
  started: 'FanfareStarted',
} as const;

/** Activities are retried without end: an outage delays a plan, and never fails it. */
const retry = { initialInterval: '500ms', maximumInterval: '5s' } as const;

/** For a few queries. Short, because this is how long a killed worker's activity stays lost. */
export const briefActivity = { startToCloseTimeout: '10s', retry } as const;

/** For work on files, which sends heartbeats. */
export const longActivity = { startToCloseTimeout: '12h', retry } as const;

export const shardsAtOnce = 2;

/** A firing only wakes the rule workflow, which decides for itself what is stale. */
export const scheduleCatchUp = '1 day';

/** The workflows that a Schedule of their own runs, and how often. */
export const standingSchedules = { retention: '1 hour', receipts: '1 minute', reconciliation: '6 hours' } as const;
