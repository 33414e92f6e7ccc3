import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import pg from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import { until } from '../test/support/processes.ts';
import { phone } from './bulk.ts';
import { whole, withRig } from './rig.ts';

const ROWS = 1_000_000;
const HEADER = 'id,email,phone,language,time_zone,market,tags,name,city,points,birthday,last_order';
const PLACES = [
  ['nl', 'Europe/Amsterdam', 'NL', 'Utrecht'],
  ['de', 'Europe/Berlin', 'DE', 'Köln'],
  ['pt-BR', 'America/Sao_Paulo', 'BR', 'São Paulo'],
  ['ja', 'Asia/Tokyo', 'JP', '札幌'],
];
const NAMES = ['Ann', 'René', 'Mei', 'Omar', 'Katarzyna', 'Jo', 'Sipho'];

const scatter = (row, prime) => (row * prime) % 1_000_003;
const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString().slice(0, 10);
const DAYS = Array.from({ length: 25_000 }, (_, days) => daysAgo(days));

function contact(row, bonus = 0) {
  const [language, zone, market, city] = PLACES[row % PLACES.length];
  const tags = `member${row % 5 ? '' : ';vip'}${row % 50 ? '' : ';staff'}`;
  const dates = [DAYS[7000 + (scatter(row, 7919) % 18_000)], DAYS[scatter(row, 104_729) % 700]];
  const key = scatter(row, 15_485_863);
  return [
    `c${key}`,
    `p${scatter(row, 32_452_843)}@example.com`,
    phone(1, row),
    language,
    zone,
    market,
    tags,
    NAMES[row % 7],
    city,
    (key % 5000) + bonus,
    ...dates,
  ].join(',');
}

/** Most contacts pass each test, so that nearly all five are tried on every one. */
const segment = {
  all: [
    { not: { tag: 'staff' } },
    { field: 'language', op: 'in', value: ['nl', 'de', 'pt-BR', 'ja'] },
    { field: 'points', op: 'at-least', value: 100 },
    { field: 'last_order', op: 'over-days-ago', value: 30 },
    { not: { field: 'birthday', op: 'anniversary' } },
  ],
};

async function timed(act) {
  const started = performance.now();
  const result = await act();
  return [(performance.now() - started) / 1000, result];
}

export function audiences() {
  return withRig('http', async ({ port, env, client, cli, writeCsv }) => {
    const postgres = new pg.Client(env.DATABASE_URL);
    await postgres.connect();
    const path = await writeCsv('contacts.csv', HEADER, ROWS, (row) => contact(row));
    await postgres.query(`create table bare (${HEADER.replaceAll(',', ' text, ')} text, primary key (id));
      create index on bare (email); create index on bare (phone)`);
    const [copy] = await timed(() =>
      pipeline(createReadStream(path), postgres.query(copyFrom('copy bare from stdin (format csv, header)'))),
    );
    const [scan] = await timed(() => postgres.query("select count(*) from bare where city <> ''"));
    await postgres.query('drop table bare');
    await postgres.end();
    console.log(
      `  a bare COPY into a table with the same indexes: ${whole(ROWS / copy)} a second; a bare count of it: ${scan.toFixed(2)} s`,
    );

    async function importFile(what, file, counted) {
      const [seconds, result] = await timed(() => cli('contacts', 'import', file));
      if (result[counted] !== ROWS) throw new Error(`${what}: ${JSON.stringify(result)}`);
      console.log(
        `  ${what}: ${seconds.toFixed(1)} s, ${whole(ROWS / seconds)} a second, ${whole((copy / seconds) * 100)}% of the bare COPY`,
      );
      return ROWS / seconds;
    }
    const imported = await importFile('importing 1,000,000 new contacts', path, 'created');

    const counts = [];
    for (let run = 0; run < 3; run++) counts.push(await timed(() => client('audiences.preview', { segment })));
    const [[, { count }]] = counts;
    const counted = Math.max(...counts.map(([seconds]) => seconds));
    console.log(
      `  counting and sampling the segment's ${whole(count)}: ${counts.map(([seconds]) => seconds.toFixed(2)).join(', ')} s`,
    );

    const send = [
      {
        channel: 'sms',
        provider: 'gateway',
        template: { text: 'Hi {{ name }} in {{ city }}, you have {{ points }}.' },
      },
    ];
    const at = new Date(Date.now() + 300_000).toISOString().slice(0, 19);
    const { approvals } = await client('configuration.apply', {
      configuration: {
        providers: [{ name: 'gateway', channel: 'sms', type: 'http', url: `http://127.0.0.1:${port}/send` }],
        audiences: [{ name: 'lapsed', segment }],
        rules: [{ name: 'lapsed', audience: 'lapsed', schedule: { at, timeZone: 'UTC' }, send }],
      },
    });
    await client('approvals.approve', { id: approvals[0].id });
    const { id } = await until(
      'the task is ready',
      async () => (await client('tasks.list', { state: 'ready' }))[0],
      120_000,
      500,
    );
    const { transitions, counts: made } = await client('tasks.stop', { id });
    if (made.audience !== count) throw new Error(`The file has ${made.audience} rows, and the count was ${count}.`);
    const when = (state) => Date.parse(transitions.find((one) => one.state === state).at);
    const filed = (when('sharding') - when('preparing')) / 1000;
    console.log(`  making its file: ${filed.toFixed(2)} s`);
    await until('the task has closed', async () => (await client('tasks.get', { id })).closedAt, 120_000, 500);

    await importFile('importing the same again', path, 'updated');
    await importFile(
      'importing a change to each',
      await writeCsv('changed.csv', HEADER, ROWS, (row) => contact(row, 1)),
      'updated',
    );
    return [
      { met: imported >= 50_000, text: `${whole(imported)} contacts imported a second (goal 50,000)` },
      { met: counted < 1, text: `five conditions counted in ${counted.toFixed(2)} s (goal 1 s)` },
      { met: filed < 5, text: `made a file in ${filed.toFixed(2)} s (goal 5 s)` },
    ];
  });
}
