export const taskQueue = 'fanfare';

/** Work on files has a queue of its own, so that it can't take the slots that a pause needs. */
export const shardingQueue = 'fanfare-sharding';
export const shardingSlots = 3;

/** Imports, erasures and the making of audiences. They can wait minutes on others, and must not hold up sharding. */
export const choresQueue = 'fanfare-chores';
export const choreSlots = 4;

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

export const retentionEvery = '1 hour';
