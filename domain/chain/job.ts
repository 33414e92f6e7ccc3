import { anyOf } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import { providers } from '../../schema/db/configuration.ts';
import { addressColumn } from '../audiences/addresses.ts';
import { getFile } from '../audiences/files.ts';
import { directColumns, isDirect } from '../direct/scenes.ts';
import { messageIdPrefix } from '../messages/ids.ts';
import { zoneOfSchedule } from '../policy/zones.ts';
import { type CompiledSend, compileSend, compileSends } from '../rules/content.ts';
import { loadRule } from '../rules/loading.ts';
import { type Leg, legOn, legsOf } from '../rules/sends.ts';
import { getTask, planOf } from '../tasks/transitions.ts';

/** What a task is, apart from what it says. */
interface Frame {
  tenantId: string;
  ruleId: string;
  planId: string;
  taskId: string;
  versionId: string;
  sendAt: number;
  columns: string[];
  country?: string;
  localTime?: string | null;
  /** Of its providers. */
  sentinels?: Set<string>;
}

/** What the chain needs to know of one version of a task. None of it changes. */
export interface Job extends CompiledSend, Frame {
  messageIdPrefix: string;
  direct: boolean;
  /** For recipients whose own isn't known. */
  ruleZone: string;
  /** The column that tells one person on several channels, if the rule has several. */
  personAt: number;
  salts: Map<string, number>;
  brandOf(values: string[]): string;
}

export function createJob(send: CompiledSend, frame: Frame): Job {
  const brandAt = frame.columns.indexOf('brand');
  return {
    ...send,
    ...frame,
    messageIdPrefix: messageIdPrefix({ planId: frame.planId, channel: send.channel }),
    direct: isDirect(send.rule),
    ruleZone: zoneOfSchedule(send.rule.schedule),
    personAt: legsOf(send.rule).length > 1 ? addressColumn(frame.columns, 'email') : -1,
    salts: new Map(),
    brandOf: (values) =>
      send.sender?.brand ?? (brandAt < 0 ? '' : (values[brandAt] ?? '').slice(0, 100).toWellFormed()),
  };
}

export async function loadJob(platform: Platform, taskId: string, versionId?: string): Promise<Job> {
  const { db } = platform;
  const task = await getTask(db, taskId);
  const plan = await planOf(db, task);
  const rule = await loadRule(db, versionId ?? task.versionId);
  const send = legOn(rule.spec, task.channel) as Leg;
  const accounts = await db
    .select({ spec: providers.spec })
    .from(providers)
    .where(anyOf(providers.id, task.providerIds));
  const sentinels = accounts.flatMap(({ spec }) => spec.sentinels ?? []);
  return createJob(await compileSend(platform, rule, send, task.market), {
    tenantId: task.tenantId,
    ruleId: plan.ruleId,
    planId: plan.id,
    taskId,
    versionId: rule.id,
    sendAt: plan.sendAt.getTime(),
    columns: task.direct
      ? directColumns(await compileSends(platform, rule))
      : (await getFile(db, task.tenantId, task.fileId as string)).columns,
    country: task.country ?? undefined,
    localTime: task.localTime,
    sentinels: sentinels.length > 0 && !task.direct ? new Set(sentinels) : undefined,
  });
}
