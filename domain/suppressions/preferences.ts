// What a recipient can choose, short of ending all marketing.

import type { Db } from '../../infra/clients/postgres.ts';
import { latestVersions } from '../configuration/definitions.ts';
import { sameName } from '../policy/policy.ts';
import { enqueue } from '../receipts/queue.ts';
import { fingerprint } from './fingerprints.ts';
import type { Link } from './links.ts';
import { findSuppressions } from './lookup.ts';
import { suppress, unsuppress } from './suppressions.ts';

export interface Choice {
  /** Its name in the form. */
  key: string;
  label: string;
  description?: string;
  wanted: boolean;
  extent: { reason: 'opted-out'; brand: string; topic: string };
}

export interface Preferences {
  /** They are opted out of everything, which the page can't undo. */
  optedOut: boolean;
  choices: Choice[];
}

export async function readPreferences(db: Db, link: Link): Promise<Preferences> {
  const found = (await findSuppressions(db, link, [link.address])).get(link.address) ?? [];
  const has = (brand: string, topic: string): boolean =>
    found.some((one) => one[1] === 'opted-out' && sameName(one[2], brand) && one[3] === topic);
  const choice = (key: string, label: string, brand: string, topic: string, description?: string): Choice => ({
    key,
    label,
    description,
    wanted: !has(brand, topic),
    extent: { reason: 'opted-out', brand, topic },
  });
  const topics = [...(await latestVersions(db, link.tenantId, 'topics')).values()].map(({ spec }) => spec);
  return {
    optedOut: has('', ''),
    choices: [
      ...(link.brand ? [choice('brand', `Messages from ${link.brand}`, link.brand, '')] : []),
      ...topics.map(({ name, label = name, description }) => choice(`topic:${name}`, label, '', name, description)),
    ],
  };
}

/** Changes only what the page offered, since a topic may be newer than the page. */
export async function savePreferences(db: Db, link: Link, offered: string[], wanted: string[]): Promise<void> {
  const { optedOut, choices } = await readPreferences(db, link);
  for (const { key, extent } of optedOut ? [] : choices.filter((one) => offered.includes(one.key))) {
    if (wanted.includes(key)) await unsuppress(db, link, [link.address, fingerprint(link.address)], extent);
    else await suppress(db, link, [link.address], extent);
  }
}

/** An address that is opted out already isn't stored again: it may have been erased. */
export async function optOut(db: Db, link: Link): Promise<void> {
  if ((await readPreferences(db, link)).optedOut) return;
  await suppress(db, link, [link.address], { reason: 'opted-out' });
  await enqueue(db, null, [{ id: link.messageId, type: 'unsubscribed', at: Date.now() }]);
}
