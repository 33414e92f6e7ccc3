// One turn of one batch, between taking its lease and releasing it. A turn is short. What it
// leaves open is fed again, and passes the whole chain again.
import type { ShardRow } from '../../schema/kafka/records.ts';
import { hasEnded } from '../../schema/words.ts';
import type { Lease, Verdict } from '../ledger/lease.ts';
import { Tab } from '../ledger/tab.ts';
import { budgetsOf, describeLimit, limitsAt, warnOfBudgets } from '../money/budgets.ts';
import { pauseItself } from '../tasks/control.ts';
import type { Content } from '../templates/template.ts';
import { runChain, undoChain } from './chain.ts';
import type { Dispatcher } from './dispatcher.ts';
import type { FailureWatch } from './failure-watch.ts';
import { type Message, type Pass, toMessage } from './node.ts';
import { chooser } from './nodes/variant.ts';
import { Results } from './results.ts';

const INTERRUPTED: Verdict = {
  outcome: 'unknown',
  reason: 'interrupted',
  detail: 'the sending process ended before the answer was recorded',
};
const RESTORED: Verdict = {
  outcome: 'unknown',
  reason: 'restored',
  detail: 'it may have gone out after the backup that the database was restored from',
};

export interface Turn {
  pass: Pass;
  lease: Lease;
  dispatcher: Dispatcher;
  watch: FailureWatch;
}

export async function takeTurn(turn: Turn, rows: ShardRow[]): Promise<void> {
  const { pass, lease, dispatcher } = turn;
  const { taskState, inDoubt } = lease.circumstances;
  const messages = unsettledMessages(turn, rows);
  for (const message of messages) {
    lease.rows.doubtIfClaimed(message.index);
    if (!lease.rows.needsDeduplication(message.index) || dispatcher.account.spec.idempotent) continue;
    // Its variant died with the process, and only a hook's choice can't be made again.
    if (!pass.job.rule.hook) message.variant = chooser(pass.job)(message);
    lease.settle(message, INTERRUPTED);
  }
  // The batch may now wait a whole turn for its first claim, and these rows are decided.
  if (messages.some(({ index }) => lease.rows.isFinal(index))) lease.flush();

  if (inDoubt || hasEnded(taskState)) {
    const verdict: Verdict = inDoubt ? RESTORED : { outcome: 'skipped', reason: taskState };
    for (const message of messages.filter(({ index }) => !lease.rows.isFinal(index))) {
      lease.settle(message, message.facts?.skip ? { outcome: 'skipped', ...message.facts.skip } : verdict);
    }
  } else if (taskState === 'sending') {
    const now = Date.now();
    const due = messages.filter(({ index }) => lease.rows.isDue(index, now));
    await send(turn, await runChain(pass, lease, due));
  }

  const unsent = messages.filter(({ index, facts }) => !facts?.skip && !lease.rows.mayHaveLeft(index));
  // Undoing needs Redis, which may be slow to fail, and known outcomes shouldn't wait for it.
  if (unsent.length > 0 && lease.awaitsWrite) lease.flush();
  if (!lease.lost) await undoChain(pass, unsent);
}

function unsettledMessages({ pass, lease }: Turn, rows: ShardRow[]): Message[] {
  const messages: Message[] = [];
  for (let index = 0; index < rows.length; index++) {
    if (lease.rows.isFinal(index)) continue;
    messages.push(toMessage(pass.job, rows[index] as ShardRow, index));
  }
  return messages;
}

async function send({ pass, lease, dispatcher, watch }: Turn, messages: Message[]): Promise<void> {
  const { job, policy, startedAt, platform } = pass;
  const { from = dispatcher.account.spec.from, replyTo } = job.sender ?? {};
  const results = new Results(pass, lease, dispatcher, watch);
  const tab = new Tab(lease.rows, job.rule, limitsAt(budgetsOf(policy.budgets, job.rule), startedAt), startedAt);
  if (messages.some(({ cost }) => cost)) lease.tab = tab;
  await dispatcher.dispatch({
    taskId: job.taskId,
    lease,
    messages,
    claimBy: startedAt + platform.settings.FANFARE_TURN,
    outgoing: ({ id, address, content, unsubscribeUrl }) => ({
      id,
      to: address,
      from,
      replyTo,
      content: content as Content,
      unsubscribeUrl,
    }),
    onResults: (answered, answers, stale) => results.enter(answered, answers, stale),
  });
  await results.finish();
  if (!tab.usedUp) return;
  await warnOfBudgets(platform.db, job.tenantId, tab.usedUp);
  const remedy = `raise it, or wait until ${tab.usedUp.until.toISOString()}, and then resume the task`;
  await pauseItself(platform, job.taskId, `${describeLimit(tab.usedUp)} is used up; ${remedy}`);
}
