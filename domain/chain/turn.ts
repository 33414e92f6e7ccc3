// One turn of one batch: from the lease, through the chain and the dispatcher, to the release.
// A turn is short. What it leaves open is fed again, and passes the whole chain again.
import type { ShardRow } from '../../schema/kafka/records.ts';
import { hasEnded } from '../../schema/words.ts';
import type { Lease } from '../ledger/lease.ts';
import { messageId } from '../messages/ids.ts';
import type { Failure, SendResult } from '../providers/provider.ts';
import { suppress } from '../suppressions/suppressions.ts';
import { controlTask, wakeWorkflows } from '../tasks/control.ts';
import type { Content } from '../templates/template.ts';
import { runChain, undoChain } from './chain.ts';
import type { Dispatcher } from './dispatcher.ts';
import type { Message, Pass } from './node.ts';

const MAX_HOLD_MS = 3_600_000;
const MIN_HOLD_MS = 100;
const REASONS: Partial<Record<Failure['kind'], string>> = {
  retry: 'out-of-attempts',
  doubt: 'no-answer',
  final: 'rejected',
};

export class Turn {
  readonly #pass: Pass;
  readonly #lease: Lease;
  readonly #dispatcher: Dispatcher;
  readonly #badAddresses: string[] = [];
  #pausing?: Promise<void>;

  constructor(pass: Pass, lease: Lease, dispatcher: Dispatcher) {
    this.#pass = pass;
    this.#lease = lease;
    this.#dispatcher = dispatcher;
  }

  async run(rows: ShardRow[]): Promise<void> {
    const lease = this.#lease;
    const { taskState } = lease;
    const messages = this.#unsettledMessages(rows);
    for (const message of messages) this.#recover(message);

    if (hasEnded(taskState)) {
      for (const message of messages.filter(({ index }) => lease.rows.state(index) === 'open')) {
        lease.settle(message, { outcome: 'skipped', ...(message.facts?.skip ?? { reason: taskState }) });
      }
    } else if (taskState === 'sending') {
      const now = Date.now();
      const due = messages.filter(({ index }) => lease.rows.isDue(index, now));
      await this.#send(await runChain(this.#pass, lease, due));
    }

    const unsent = messages.filter(({ index, facts }) => !facts?.skip && !lease.rows.mayHaveLeft(index));
    // Undoing needs Redis, which may be slow to fail, and known outcomes shouldn't wait for it.
    if (unsent.length > 0 && lease.awaitsWrite) lease.flush();
    if (!lease.lost) await undoChain(this.#pass, unsent);
    await this.#pausing;
    const { platform, job } = this.#pass;
    if (this.#badAddresses.length > 0) await suppress(platform.db, job, this.#badAddresses, 'hard-bounce');
  }

  #unsettledMessages(rows: ShardRow[]): Message[] {
    const states = this.#lease.rows;
    if (rows.length !== states.bytes.length) throw new Error('The record has other rows than the ledger expects.');
    const messages: Message[] = [];
    for (let index = 0; index < rows.length; index++) {
      if (states.isFinal(index)) continue;
      const [line, address, values, facts] = rows[index] as ShardRow;
      const id = messageId(this.#pass.job.messageIdPrefix, line);
      messages.push({ index, line, address, id, values, facts, content: undefined, unsubscribeUrl: undefined });
    }
    return messages;
  }

  /** A row that is still claimed belonged to a holder that died, and may have left. */
  #recover(message: Message): void {
    const { rows } = this.#lease;
    if (rows.state(message.index) === 'claimed') {
      rows.doubt(message.index);
      rows.reopen(message.index);
    }
    if (!rows.isDoubted(message.index) || this.#dispatcher.account.spec.idempotent) return;
    const detail = 'the sending process ended before the answer was recorded';
    this.#lease.settle(message, { outcome: 'unknown', reason: 'interrupted', detail });
  }

  #send(messages: Message[]): Promise<void> {
    const { job, startedAt, platform } = this.#pass;
    const { from = this.#dispatcher.account.spec.from, replyTo } = job.sender ?? {};
    return this.#dispatcher.dispatch({
      taskId: job.taskId,
      lease: this.#lease,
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
      onResults: (answered, results) => {
        for (let at = 0; at < answered.length; at++) this.#enter(answered[at] as Message, results[at] as SendResult);
      },
    });
  }

  #enter(message: Message, result: SendResult): void {
    const lease = this.#lease;
    const [firstDelay = 0] = this.#pass.platform.settings.FANFARE_RETRY_DELAYS;
    if (result.kind === 'throttle' || result.kind === 'account') {
      // Neither is the message's fault, so it keeps its attempts and the whole provider waits.
      const waitMs = result.kind === 'throttle' ? (result.waitMs ?? firstDelay) : MIN_HOLD_MS;
      const holdMs = Math.min(MAX_HOLD_MS, Math.max(MIN_HOLD_MS, waitMs));
      lease.rows.backOff(message.index, Date.now(), holdMs);
      this.#dispatcher.hold(Date.now() + holdMs);
      if (result.kind === 'account') this.#pausing ??= this.#pauseFor(result.detail);
      return;
    }

    lease.rows.countAttempt(message.index);
    if (result.kind === 'sent') lease.settle(message, { outcome: 'sent', providerId: result.providerId });
    else this.#enterFailure(message, result);
  }

  #enterFailure(message: Message, { kind, detail }: Failure): void {
    const lease = this.#lease;
    if (kind === 'doubt') lease.rows.doubt(message.index);
    if (kind === 'bad-address') this.#badAddresses.push(message.address);

    const mayRetry = kind === 'retry' || (kind === 'doubt' && this.#dispatcher.account.spec.idempotent);
    const delay = this.#pass.platform.settings.FANFARE_RETRY_DELAYS[lease.rows.attempts(message.index) - 1];
    if (mayRetry && delay !== undefined) {
      lease.rows.reopen(message.index, Date.now() + delay);
      return;
    }
    lease.settle(message, { outcome: 'failed', reason: REASONS[kind] ?? kind, detail });
  }

  /** So that a wrong password doesn't burn an audience. If this fails, the next answer tries again. */
  async #pauseFor(fault: string): Promise<void> {
    const { platform, job } = this.#pass;
    const cause = `the provider ${this.#dispatcher.account.name} needs attention: ${fault.replace(/\p{Cc}/gu, ' ').slice(0, 300)}`;
    try {
      await platform.db.transaction((tx) => controlTask(tx, job.taskId, 'pause', { cause }));
      await wakeWorkflows(platform, job.taskId);
    } catch (err) {
      platform.log.warn({ err, task: job.taskId }, `A task could not be paused, though ${cause}`);
    }
  }
}
