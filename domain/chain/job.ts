import type { Db } from '../../infra/clients/postgres.ts';
import type { Channel } from '../../schema/words.ts';
import { getFile } from '../audiences/files.ts';
import { getVersion } from '../configuration/definitions.ts';
import { messageIdPrefix } from '../messages/ids.ts';
import { getTask, planOf } from '../tasks/transitions.ts';
import { type CompiledTemplate, compileTemplate } from '../templates/template.ts';

/** What the chain needs to know of a task. None of it changes once the task is sharded. */
export interface Job {
  tenantId: string;
  taskId: string;
  channel: Channel;
  templateVersionId: string;
  messageIdPrefix: string;
  columns: string[];
  template: CompiledTemplate;
  sender?: { from: string; replyTo?: string };
}

export async function loadJob(db: Db, taskId: string): Promise<Job> {
  const task = await getTask(db, taskId);
  const { tenantId, channel, templateVersionId, senderVersionId } = task;
  const { columns } = await getFile(db, tenantId, (await planOf(db, task)).fileId as string);
  return {
    tenantId,
    taskId,
    channel,
    templateVersionId,
    messageIdPrefix: messageIdPrefix(task),
    columns,
    template: compileTemplate((await getVersion(db, 'templates', templateVersionId)).spec),
    sender: senderVersionId ? (await getVersion(db, 'senders', senderVersionId)).spec : undefined,
  };
}
