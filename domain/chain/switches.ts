import { eq, sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import { nodeSwitches } from '../../schema/db/operations.ts';
import type { NodeStatus } from '../../schema/operations/platform.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import { steps } from './chain.ts';

export async function listNodes(db: Db): Promise<NodeStatus[]> {
  const modes = new Map((await db.select().from(nodeSwitches)).map(({ node, mode }) => [node, mode]));
  return steps.map(({ name, optional }) => ({ name, optional, mode: modes.get(name) ?? 'running' }));
}

/** Each turn reads the switches as it takes its lease, so this needs no restart. */
export async function switchNode(db: Db, node: string, mode: NodeStatus['mode']): Promise<NodeStatus[]> {
  const step = steps.find(({ name }) => name === node);
  if (!step)
    throw new Refusal('not-found', `There is no node ${node}. There are: ${steps.map(({ name }) => name).join(', ')}.`);
  if (mode === 'bypassed' && !step.optional)
    throw new Refusal('conflict', `The node ${node} is required: it can be held, but never bypassed.`);

  if (mode === 'running') await db.delete(nodeSwitches).where(eq(nodeSwitches.node, node));
  else
    await db
      .insert(nodeSwitches)
      .values({ node, mode })
      .onConflictDoUpdate({ target: nodeSwitches.node, set: { mode } });
  const listed = await listNodes(db);
  await waitForClaims(db);
  return listed;
}

/** From here until the transaction ends no claim commits, and those after it see the hold. */
export async function waitForClaims(tx: Db): Promise<void> {
  await tx.execute(sql`select pg_advisory_xact_lock(claims_lock())`);
}
