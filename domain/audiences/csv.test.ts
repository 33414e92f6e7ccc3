import * as fc from 'fast-check';
import Papa from 'papaparse';
import { expect, test } from 'vitest';
import { readCsv } from './csv.ts';

async function read(content, { encoding = 'utf-8', chunk = 1 << 16 } = {}) {
  const bytes = Buffer.from(content);
  async function* chunks() {
    for (let at = 0; at < bytes.length; at += chunk) yield bytes.subarray(at, at + chunk);
  }
  const { columns, pages } = await readCsv(chunks(), encoding);
  return { columns, rows: (await Array.fromAsync(pages)).flat() };
}

/** Enough rows to pass what is read ahead for the header. */
const filler = 'filler@example.com,Filler\n'.repeat(3000);

test.each([
  ['a BOM and CRLF', '\uFEFFEmail,Name\r\na@example.com,Ann\r\n', 2],
  ['old Mac line ends', 'email,name\ra@example.com,Ann', 2],
  ['tabs', 'email\tname\na@example.com\tAnn', 2],
  ['spaces and quotes', ' EMAIL , "Name" \n a@example.com , "Ann" ', 2],
  ['a title and blank rows', 'Members, by email\n,\n\nemail;name\n;\na@example.com;Ann\n\n', 6],
  ['a title that is a column name', 'Email\nemail,name\na@example.com,Ann', 3],
  ['a title with a stray quote', '"Members 5\nemail,name\na@example.com,Ann', 3],
  ['labels above it', 'Channel:,Email\nOwner:,me@example.com\nemail,name\na@example.com,Ann', 4],
  ["Excel's hint", 'sep=;\nemail;name\na@example.com;Ann', 3],
  ['empty columns around it', ',email,name,,\n0,a@example.com,Ann,,', 2],
])('%s give what a clean file gives', async (_, content, line) => {
  expect(await read(content)).toEqual({ columns: ['email', 'name'], rows: [[line, ['a@example.com', 'Ann']]] });
});

test('any table comes back as it was written, however it is saved and chunked', async () => {
  const value = fc.string({ unit: fc.constantFrom(...'ab ,;\t"\n€安😀'), maxLength: 8 }).map((text) => text.trim());
  const saved = fc.record({
    delimiter: fc.constantFrom(',', ';', '\t'),
    newline: fc.constantFrom('\n', '\r\n', '\r'),
    quotes: fc.boolean(),
  });
  const property = fc.asyncProperty(
    fc.array(fc.tuple(value, value)),
    saved,
    fc.integer({ min: 1, max: 9 }),
    async (values, options, chunk) => {
      const wide = ['w@example.com', 'x'.repeat(40_000), ''];
      const rows = [wide, wide, ...values.map((pair, index) => [`p${index}@example.com`, ...pair])];
      const bytes = Buffer.from(Papa.unparse([['email', 'one', 'two'], ...rows], options));
      async function* chunks() {
        yield bytes.subarray(0, 80_000);
        for (let at = 80_000; at < bytes.length; at += chunk) yield bytes.subarray(at, at + chunk);
      }
      const found = (await Array.fromAsync((await readCsv(chunks(), 'utf-8')).pages)).flat();
      let line = 2;
      const starts = rows.map((row) => {
        const start = line;
        line += row.join('').split('\n').length;
        return start;
      });
      expect(found).toEqual(rows.map((row, index) => [starts[index], row]));
    },
  );
  await fc.assert(property, { seed: 2027, numRuns: 200 });
});

test('a row with too many values is marked, and one with too few is filled', async () => {
  const { rows } = await read('email,name\na@example.com,Lee, Ann\nb@example.com');
  expect(rows).toEqual([
    [2, ['a@example.com', 'Lee', 'Ann'], expect.stringContaining('3 values and the header has 2')],
    [3, ['b@example.com', '']],
  ]);
});

test.each(['a@example.com,Lee, Ann,', 'a@example.com, "Lee, Ann", '])(
  '%s is marked, not read with its values shifted',
  async (row) => {
    expect((await read(`email,name,code\n${row}`)).rows[0][2]).toContain('4 values and the header has 3');
  },
);

test.each([
  ['windows-1252', [0x52, 0x65, 0x6e, 0xe9], 'René'],
  ['gbk', [0xc3, 0xc0, 0xc1, 0xe1], '美玲'],
])('%s is refused with its line, and read when named', async (encoding, name, expected) => {
  const content = Buffer.concat([
    Buffer.from(`email,name\n${filler}a@example.com,`),
    Buffer.from(name),
    Buffer.from('\n'),
  ]);
  await expect(read(content, { chunk: 1000 })).rejects.toThrow(/^Line 3002 is not utf-8 text.*--encoding/);
  expect((await read(content, { encoding })).rows.at(-1)).toEqual([3002, ['a@example.com', expected]]);
});

test.each([
  ['email,name\na@example.com,"Ann\nb@example.com,Bob\n', 'Line 2 has a quote'],
  ['email,name\na@example.com,"Ann\nb@example.com,"Bob"\n', 'Line 2 has a quote'],
  [`email,name\n${filler}a@example.com,"Ann\n${filler}${filler}`, 'Line 3002 has a quote'],
  [`email,name\na@example.com,${'x'.repeat(200_000)}`, 'Line 2 is longer than'],
  ['email,name\na@example.com,"Ann\nb@example.com,TV 55"\n', 'Line 2 has a quote'],
  ['email,Name,name\n', 'two columns named name'],
  ['a@example.com,Ann\n', 'no header with a column named email or phone'],
  [Buffer.from('email,name\n', 'utf16le'), 'Line 1 is not utf-8'],
  ['\n\n', 'empty'],
])('file %# is refused with its cause', async (content, message) => {
  await expect(read(content)).rejects.toThrow(message);
});
