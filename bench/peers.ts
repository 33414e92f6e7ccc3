import { bareLoop, work } from './bulk.ts';
import { html, overRelay, placeholders, pooledNodemailer, subject } from './email.ts';
import { openListmonk } from './listmonk.ts';
import { percentile, whole, withRig } from './rig.ts';
import { idleLoad } from './usage.ts';

const CONCURRENCIES = [20, 40, 60, 80, 100];
const paragraph = (number) =>
  `<p style="margin:4px 0;color:#333333;font-family:Arial,sans-serif">Note ${number}: our coats are made of wool from small farms, and are mended for free for as long as you wear them.</p>\n`;
const MAILS = [
  { name: '5 KB', rows: 200_000, filler: '' },
  { name: '60 KB', rows: 40_000, filler: Array.from({ length: 300 }, (_, number) => paragraph(number)).join('') },
];

async function emails(rig) {
  const { ports, deliver, baseline } = rig;
  const port = ports.smtp;
  const listmonk = process.env.LISTMONK && (await openListmonk(process.env.LISTMONK, { ...rig, port }, MAILS[0].rows));
  if (!listmonk) console.log('  LISTMONK is not set to the path of a listmonk binary, so it is left out.');
  const goals = [];
  for (const [at, { name, rows, filler }] of MAILS.entries()) {
    const send = (rule, overlap) =>
      deliver({
        name: rule,
        rows,
        ...overRelay(port, { overlap }),
        template: { subject: subject(placeholders), html: html(placeholders, filler) },
        send: { template: rule, track: ['opens', 'clicks'] },
      });
    // They take turns, because the machine's speed drifts.
    const flows = [];
    let best = { rate: 0 };
    for (const concurrency of CONCURRENCIES) {
      flows.push((await send(`email-${at}-${concurrency}`)).flow);
      if (!listmonk) continue;
      const { rate, bytes } = await listmonk({ rows, filler, concurrency });
      console.log(`  listmonk with ${concurrency} connections: ${whole(rate)} a second, ${whole(bytes)} bytes each`);
      if (rate > best.rate) best = { rate, concurrency };
    }
    const [flow, overlapped] = [percentile(flows, 0.5), await send(`overlap-${at}`, true)];
    console.log(`  ${name}: ${flows.map(whole).join('; ')} a second, and ${whole(overlapped.flow)} with overlap`);
    const times =
      flow / (await baseline('pooled nodemailer', rows / 10, () => pooledNodemailer(port, rows / 10, filler)));
    goals.push({
      met: times >= 6,
      text: `${name}: ${whole(flow)} emails a second, ${times.toFixed(1)} times nodemailer (goal 6)`,
    });
    if (listmonk)
      goals.push({
        met: flow >= 2 * best.rate,
        text: `${(flow / best.rate).toFixed(1)} times listmonk's ${whole(best.rate)} at ${best.concurrency} (goal 2)`,
      });
  }
  return goals;
}

function tracked(port, range, rows, provider) {
  const plain = work(port, range, rows);
  return {
    ...plain,
    provider: { ...plain.provider, ...provider },
    template: { text: plain.template.text.replace('example.com', 'https://example.com') },
    send: { template: plain.name, track: ['clicks'] },
  };
}

async function texts({ port, deliver, baseline }) {
  const goals = [];
  for (const [batchSize, rows, goal] of [
    [100, 1_000_000, 0.1],
    [1, 200_000, 0.35],
  ]) {
    const [loop, rates] = [await bareLoop(port, rows, batchSize), []];
    for (let run = 0; run < 3; run++) rates.push(await baseline('bare undici loop', rows, loop));
    const { flow } = await deliver(tracked(port, batchSize, rows, { batchSize }));
    const share = flow / Math.max(...rates);
    goals.push({
      met: share >= goal,
      text: `${batchSize} a request: ${whole(flow)} a second, ${(100 * share).toFixed(1)}% of the bare loop (goal ${whole(100 * goal)}%)`,
    });
  }
  const [concurrency, rows] = [200, 30_000];
  const { flow } = await deliver(
    tracked(port, 2, rows, { url: `http://127.0.0.1:${port}/slow`, batchSize: 1, concurrency }),
  );
  // The last round's answers come after its messages have arrived.
  const share = (flow * (1 - concurrency / rows)) / (concurrency / 0.2);
  return [
    ...goals,
    {
      met: share >= 0.95,
      text: `answers after 200 ms: ${(100 * share).toFixed(1)}% of what its concurrency allows (goal 95%)`,
    },
  ];
}

export function peers() {
  const parts = { emails, texts, idle };
  async function run(rig) {
    const goals = [];
    for (const name of process.env.ONLY?.split(',') ?? Object.keys(parts)) goals.push(...(await parts[name](rig)));
    return goals;
  }
  // The same recipients get twelve mails.
  return withRig('http', run, { FANFARE_DAILY_CAP: '12' });
}

async function idle() {
  const { own } = await idleLoad('after all that');
  return [{ met: own < 3, text: `idle at ${own.toFixed(1)}% of a core (goal 3%)` }];
}
