import { eq, type SQL } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import { tenants } from '../../schema/db/access.ts';
import { definitions } from '../../schema/db/configuration.ts';
import { plans, tasks } from '../../schema/db/tasks.ts';
import type { TaskRef } from '../../schema/temporal/workflows.ts';
import { ruleRefFields } from '../rules/rules.ts';

export function taskRefs(db: Db, where?: SQL): Promise<TaskRef[]> {
  return db
    .select({
      ...ruleRefFields,
      planId: plans.id,
      occurrence: plans.occurrence,
      taskId: tasks.id,
      channel: tasks.channel,
      market: tasks.market,
    })
    .from(tasks)
    .innerJoin(plans, eq(plans.id, tasks.planId))
    .innerJoin(definitions, eq(definitions.id, plans.ruleId))
    .innerJoin(tenants, eq(tenants.id, tasks.tenantId))
    .where(where);
}
