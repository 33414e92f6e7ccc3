import { setTimeout as sleep } from 'node:timers/promises';
import type { Lease } from '../ledger/lease.ts';
import type { ChainNode, Message, NodeVerdict, Pass } from './node.ts';
import { audience } from './nodes/audience.ts';
import { frequencyCap } from './nodes/frequency-cap.ts';
import { optOuts } from './nodes/opt-outs.ts';
import { render } from './nodes/render.ts';

const WAIT_WHILE_BLOCKED_MS = 1000;

/** In order. */
const nodes: ChainNode[] = [audience, optOuts, frequencyCap, render];

/** The rate limit, the claim and the send. The dispatcher paces them together, so they are held as one. */
export const SEND = 'send';

export const steps: Pick<ChainNode, 'name' | 'optional'>[] = [...nodes, { name: SEND, optional: false }];

/** Enters each verdict in the lease, and returns the messages that passed every node. */
export async function runChain(pass: Pass, lease: Lease, messages: Message[]): Promise<Message[]> {
  const { switches } = lease.circumstances;
  if (steps.some(({ name }) => switches[name] === 'held')) return blocked();

  let passing = messages;
  for (const node of nodes) {
    if (passing.length === 0 || (node.optional && switches[node.name] === 'bypassed')) continue;
    const verdicts = await runNode(node, pass, passing);
    if (!verdicts) return blocked();
    for (const [message, verdict] of verdicts) {
      if ('deferUntil' in verdict) lease.rows.reopen(message.index, verdict.deferUntil);
      else lease.settle(message, verdict);
    }
    if (verdicts.size > 0) passing = passing.filter((message) => !verdicts.has(message));
  }
  return passing;
}

/** Waits with the batch in hand. Giving it back at once would have the feeder race through all the others. */
function blocked(): Promise<Message[]> {
  return sleep(WAIT_WHILE_BLOCKED_MS, []);
}

/** Gives nothing if the batch must wait. */
async function runNode(
  node: ChainNode,
  pass: Pass,
  messages: Message[],
): Promise<Map<Message, NodeVerdict> | undefined> {
  try {
    return await node.run(pass, messages);
  } catch (err) {
    pass.platform.log.warn(
      { err, task: pass.job.taskId },
      `The ${node.name} node is down, and will ${node.whenDown} a batch`,
    );
    return node.whenDown === 'pass' ? new Map() : undefined;
  }
}

export async function undoChain(pass: Pass, unsent: Message[]): Promise<void> {
  for (const node of unsent.length > 0 ? nodes : []) {
    await node.undo?.(pass, unsent).catch((err: unknown) => {
      pass.platform.log.warn({ err, task: pass.job.taskId }, `The ${node.name} node could not undo its work`);
    });
  }
}
