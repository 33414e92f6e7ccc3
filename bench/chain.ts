import { phone, work } from './bulk.ts';
import { whole, withRig } from './rig.ts';

const ROWS = 1_000_000;
const OPT_OUTS = 100_000;
/** So many of the opt-outs are in each audience. Their rows don't count as sent. */
const OPTED_OUT_ROWS = 10_000;
const RUNS = [0, 1];

const clock = (hours) => `${(new Date().getUTCHours() + hours) % 24}:00`;
const word = (number) => ((number * 2_654_435_761) % 2 ** 31).toString(36).replace(/\d/g, 'e');

const policy = {
  caps: [
    { name: 'daily', channel: 'sms', max: 2, per: 'day' },
    { name: 'weekly', max: 5, per: 'week' },
    { name: 'apart', each: ['campaign'], minGap: '12h' },
  ],
  // Some phrases start as the message does, so that the search can't give up at their first word.
  blockedWords: [
    {
      name: 'barred',
      words: Array.from({ length: 1000 }, (_, at) => (at % 10 ? word(at) : `winter sale ${word(at)}`)),
    },
  ],
  quietHours: [{ name: 'later', channels: ['sms'], from: clock(6), to: clock(12), timeZone: 'UTC' }],
};

/** The bulk benchmark's work with no policy, then with one, and then with consent and a hook as well. */
export function chain() {
  return withRig(
    'http',
    async ({ port, client, cli, writeCsv, deliver }) => {
      async function best(firstRange, change = async (plain) => plain) {
        const rates = [];
        for (const run of RUNS)
          rates.push((await deliver(await change(work(port, firstRange + run, ROWS), firstRange + run))).rate);
        return Math.max(...rates);
      }
      function configured(plain, rule) {
        const variants = [
          { name: 'a', template: plain.name },
          { name: 'b', template: { text: plain.template.text.replace('Hi', 'Hello') } },
        ];
        return { ...plain, send: { variants }, rule: { campaign: 'winter', ...rule }, skipped: OPTED_OUT_ROWS };
      }

      console.log('  With the default chain:');
      const plain = await best(1);

      // Ten ranges of numbers, four of which are sent to below.
      const optOut = (at) =>
        phone(at < OPTED_OUT_ROWS ? 33 : Math.floor(at / OPTED_OUT_ROWS), (at % OPTED_OUT_ROWS) * 100);
      await cli('suppressions', 'import', await writeCsv('opt-outs.csv', 'phone', OPT_OUTS, optOut));
      await client('configuration.apply', { configuration: policy });
      console.log('  With opt-outs, quiet hours, variants, caps and blocked words:');
      const checked = await best(3, async (given) => configured(given));

      await client('configuration.apply', {
        configuration: { consentRequirements: [{ name: 'sms', channels: ['sms'] }] },
      });
      console.log('  With recorded consent and a hook too:');
      const all = await best(5, async (given, range) => {
        for (let start = 0; start < ROWS; start += 100_000) {
          const addresses = Array.from({ length: 100_000 }, (_, at) => phone(range, start + at));
          await client('consents.add', { channel: 'sms', addresses, source: 'a form' });
        }
        return configured(given, { hook: { url: `http://127.0.0.1:${port}/hook`, fallback: 'wait' } });
      });

      const share = (rate) => `${whole(rate)} a second, ${whole((rate / plain) * 100)}% of the default chain`;
      return [
        { met: checked / plain >= 0.7, text: `with a full policy ${share(checked)} (goal 70%)` },
        { met: true, text: `with consent and a hook too ${share(all)} (no goal)` },
      ];
    },
    { FANFARE_ALLOWED_NETWORKS: '127.0.0.1/32' },
  );
}
