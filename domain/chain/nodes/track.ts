import { VIEW_PATH } from '../../messages/view.ts';
import { UNSUBSCRIBE_PATH } from '../../suppressions/links.ts';
import { escapeHtml } from '../../templates/engines.ts';
import type { Text } from '../../templates/liquid.ts';
import type { Content } from '../../templates/template.ts';
import { type Cut, cutHtml, cutPlain, type Link, PIXEL } from '../../tracking/cutting.ts';
import { CLICK_PATH, OPEN_PATH, type Stored, sealLink, storeLinks } from '../../tracking/links.ts';
import { makeTokens, TOKEN_LENGTH } from '../../tracking/tokens.ts';
import type { ChainNode, Message, Pass } from '../node.ts';
import { placeholdersOf } from '../placeholders.ts';

function cut({ job }: Pass, { content, variant, values, added, unsubscribeUrl }: Message): Cut {
  const { html, text, extras } = content as Content;
  if (html) return cutHtml(html, unsubscribeUrl);
  const names = variant?.compiled.variables.filter(([, { type }]) => type === 'url') ?? [];
  const given = names.length > 0 ? placeholdersOf(job, values, added) : {};
  return cutPlain(
    extras?.url ?? text,
    names.map(([name, variable]) => String(given[name] ?? variable.default)),
  );
}

const PIXEL_END = '" width="1" height="1" alt="">';

const joinedOnce = new WeakMap<Cut['fixed'], Map<string, string>>();

/** The start of a link joins the template's own text before it, so that a provider encodes it once too. */
function lead(pieces: string[], fixed: Cut['fixed'], joined: Map<string, string>, before: string): void {
  const last = pieces.at(-1) ?? '';
  let both = joined.get(last);
  if (both === undefined && fixed.has(last)) {
    both = last + before;
    joined.set(last, both);
    fixed.add(both);
  }
  if (both === undefined) pieces.push(before);
  else pieces[pieces.length - 1] = both;
}

/** A mail's many pieces are made when it leaves. Thousands of mails that wait with them would keep the collector busy. */
class LateText implements Text {
  readonly fixed: Text['fixed'];
  readonly #spell: () => string[];

  constructor(found: Cut, first: number, spell: (found: Cut, first: number, isHtml: boolean) => string[]) {
    this.fixed = found.fixed;
    this.#spell = () => spell(found, first, true);
  }

  get pieces(): string[] {
    return this.#spell();
  }
}

/** Puts tracked links in the HTML, a push's URL, or else the text. A simulated one has the same length, and leads nowhere. */
export const track: ChainNode = {
  name: 'track',
  optional: true,
  whenDown: 'defer',
  async run(pass, messages) {
    const { platform, job, simulated } = pass;
    const [opens, clicks] = [job.send.track?.includes('opens'), job.send.track?.includes('clicks')];
    if (!opens && !clicks) return new Map();
    const base = platform.settings.FANFARE_PUBLIC_URL;
    const own = [base + UNSUBSCRIBE_PATH, base + VIEW_PATH].map((start) => `${start}/`);
    const isSealed = ({ personal }: Link): boolean => personal && job.channel !== 'sms';

    // A template's own link is one object in all its messages, and so is judged and stored once.
    const places = new Map<Link, number>();
    const stored: Stored[] = [];
    function placeOf(link: Link, line: number): number {
      const isTracked = link === PIXEL ? opens : clicks && !own.some((start) => link.url.startsWith(start));
      const place = isTracked ? stored.push(isSealed(link) ? [0, ''] : [link.personal ? line : 0, link.url]) - 1 : -1;
      places.set(link, place);
      return place;
    }
    const cuts = messages.map((message) => cut(pass, message));
    const [wanted, lines, firsts]: [number[], number[], number[]] = [[], [], []];
    for (const [at, { line }] of messages.entries()) {
      firsts.push(wanted.length);
      for (const part of (cuts[at] as Cut).parts) {
        const place = typeof part === 'string' ? -1 : (places.get(part) ?? placeOf(part, line));
        if (place >= 0 && wanted.push(place)) lines.push(line);
      }
    }
    const ids = simulated ? undefined : stored.map(await storeLinks(platform, job, stored));
    const tokenAt = ids
      ? makeTokens(
          platform.links,
          wanted.map((place) => ids[place] as number),
          lines,
        )
      : () => 'test'.padEnd(TOKEN_LENGTH, '-');

    const [click, pixel] = [`${base}${CLICK_PATH}/`, `<img src="${base}${OPEN_PATH}/`];
    function spell({ parts, fixed }: Cut, first: number, isHtml: boolean): string[] {
      const joined =
        joinedOnce.get(fixed) ??
        (joinedOnce.set(fixed.add(pixel).add(PIXEL_END), new Map()).get(fixed) as Map<string, string>);
      const pieces: string[] = [];
      let next = first;
      for (const part of parts) {
        if (typeof part === 'string') pieces.push(part);
        else if (places.get(part) === -1) pieces.push(isHtml ? escapeHtml(part.url) : part.url);
        else if (part === PIXEL) pieces.push(pixel, tokenAt(next++), PIXEL_END);
        else {
          lead(pieces, fixed, joined, click);
          pieces.push(tokenAt(next++));
          if (isSealed(part)) pieces.push(`/${sealLink(platform, part.url)}`);
        }
      }
      return pieces;
    }
    for (const [at, message] of messages.entries()) {
      const [found, first, content] = [cuts[at] as Cut, firsts[at] as number, message.content as Content];
      const tracked = content.html
        ? new LateText(found, first, spell)
        : { pieces: spell(found, first, false), fixed: found.fixed };
      message.untracked = content;
      message.content = { ...content };
      if (content.extras?.url) message.content.extras = { ...content.extras, url: tracked };
      else if (content.html) message.content.html = tracked;
      else message.content.text = tracked;
    }
    return new Map();
  },
};
