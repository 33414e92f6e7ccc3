import type { Lease } from '../ledger/lease.ts';
import type { ChainNode, Message, NodeVerdict, Pass } from './node.ts';
import { audience } from './nodes/audience.ts';
import { frequencyCap } from './nodes/frequency-cap.ts';
import { optOuts } from './nodes/opt-outs.ts';
import { render } from './nodes/render.ts';

const WAIT_WHILE_DOWN_MS = 1000;

/** In order. The rate limit, the claim and the send follow in the dispatcher, which paces them together. */
const nodes: ChainNode[] = [audience, optOuts, frequencyCap, render];

/** Enters each verdict in the lease, and returns the messages that passed every node. */
export async function runChain(pass: Pass, lease: Lease, messages: Message[]): Promise<Message[]> {
  let passing = messages;
  for (const node of nodes) {
    if (passing.length === 0) break;
    const verdicts = await runNode(node, pass, passing);
    for (const [message, verdict] of verdicts) {
      if ('deferUntil' in verdict) lease.rows.reopen(message.index, verdict.deferUntil);
      else lease.settle(message, verdict);
    }
    if (verdicts.size > 0) passing = passing.filter((message) => !verdicts.has(message));
  }
  return passing;
}

async function runNode(node: ChainNode, pass: Pass, messages: Message[]): Promise<Map<Message, NodeVerdict>> {
  try {
    return await node.run(pass, messages);
  } catch (err) {
    pass.platform.log.warn(
      { err, task: pass.job.taskId },
      `The ${node.name} node is down, and will ${node.whenDown} a batch`,
    );
    const verdict = { deferUntil: Date.now() + WAIT_WHILE_DOWN_MS };
    return new Map(node.whenDown === 'pass' ? [] : messages.map((message) => [message, verdict]));
  }
}

export async function undoChain(pass: Pass, unsent: Message[]): Promise<void> {
  for (const node of unsent.length > 0 ? nodes : []) {
    await node.undo?.(pass, unsent).catch((err: unknown) => {
      pass.platform.log.warn({ err, task: pass.job.taskId }, `The ${node.name} node could not undo its work`);
    });
  }
}
