import type { z } from 'zod';
import type { Platform } from '../../infra/platform.ts';
import type { ProviderSpec } from '../../schema/db/configuration.ts';
import type { Channel } from '../../schema/words.ts';
import type { Content } from '../templates/template.ts';

export interface Outgoing {
  id: string;
  tenantId: string;
  to: string;
  from?: string;
  replyTo?: string;
  content: Content;
  unsubscribeUrl?: string;
  /** How long an inbox shows it. */
  keepFor?: string;
}

/** All but `doubt` promise that the message did not leave. */
export type Failure =
  /** It may work later. Costs the message an attempt. With `outage`, the vendor is failing and not just this message. */
  | { kind: 'retry'; detail: string; outage?: boolean }
  /** The vendor wants us to slow down. Costs no attempt. */
  | { kind: 'throttle'; detail: string; waitMs?: number }
  /** The vendor will never take this message. */
  | { kind: 'final'; detail: string }
  /** The vendor will never take any message for this address. */
  | { kind: 'bad-address'; detail: string }
  /** No message can leave until a person mends the account. */
  | { kind: 'account'; detail: string }
  /** It may have left. */
  | { kind: 'doubt'; detail: string };

export type SendResult = { kind: 'sent'; providerId?: string } | Failure;

export interface Connection {
  /**
   * How many of the requests that wait could leave at once; it calls back when more can. Without it,
   * a request that has to connect first arrives late, bunched with those after it.
   */
  prepare?(wanted: number, onMore: () => void): number;
  /** Makes one request, never repeats it, and gives a result per message, in order. */
  send(messages: Outgoing[]): Promise<SendResult[]>;
  close(): Promise<void>;
}

export interface ProviderType<Settings = unknown> {
  channels: readonly Channel[];
  /** The fields of its own that a provider of this type has. They are stored encrypted. */
  settings: z.ZodType<Settings>;
  maxBatchSize: number;
  defaultBatchSize: number;
  /** Whether a vendor of this type can drop a message id that it has seen. */
  canDeduplicate: boolean | 'always';
  /** Whether its receipts, where they are set up, tell of every message and not only of those that fail. */
  confirms: boolean;
  /** Text that a vendor's error might quote, and that tenants must not see. */
  secrets(settings: Settings): string[];
  connect(spec: ProviderSpec, settings: Settings, platform: Platform): Connection;
}
