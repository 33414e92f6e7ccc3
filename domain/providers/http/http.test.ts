import getPort from 'get-port';
import { expect, onTestFinished, test } from 'vitest';
import { startGateway } from '../../../test/support/vendors.ts';
import { http } from './index.ts';

function send(settings, ids = ['a'], timeout = '5s') {
  const connection = http.connect({ timeout, concurrency: 1 }, http.settings.parse(settings));
  onTestFinished(connection.close);
  return connection.send(
    ids.map((id) => ({ id, to: '+31610000001', content: { text: { pieces: ['Hi ', '"安"', '!'] } } })),
  );
}

test('it posts the documented body, with the credentials', async () => {
  const gateway = await startGateway();
  await send({ url: gateway.url.replace('//', '//shop:p%40ss@'), headers: { 'X-Key': 'k' } });
  expect(gateway.received).toEqual([{ id: 'a', to: '+31610000001', text: 'Hi "安"!' }]);
  expect(gateway.requests[0].headers).toMatchObject({ authorization: `Basic ${btoa('shop:p@ss')}`, 'x-key': 'k' });
});

test('results decide per message, and one that they omit is in doubt', async () => {
  const results = [
    { id: 'b', status: 'rejected', reason: 'barred' },
    { id: 'a', status: 'accepted', providerId: 7 },
  ];
  const gateway = await startGateway(() => ({ body: { results } }));
  expect(await send({ url: gateway.url }, ['a', 'b', 'c'])).toMatchObject([
    { kind: 'sent', providerId: '7' },
    { kind: 'final', detail: 'barred' },
    { kind: 'doubt' },
  ]);
});

test.each([
  [{ status: 202, body: 'OK' }, { kind: 'sent' }],
  [{ body: '{"results": [{"id' }, { kind: 'doubt' }],
  [{ status: 429 }, { kind: 'throttle' }],
  [
    { status: 503, headers: { 'retry-after': '7' } },
    { kind: 'throttle', waitMs: 7000 },
  ],
  [
    { status: 429, headers: { 'retry-after': new Date(0).toUTCString() } },
    { kind: 'throttle', waitMs: 0 },
  ],
  [{ status: 503 }, { kind: 'retry' }],
  [
    { status: 422, body: 'too long' },
    { kind: 'final', detail: 'HTTP 422 too long' },
  ],
  [{ status: 401 }, { kind: 'account' }],
  [{ status: 308, headers: { location: '/elsewhere' } }, { kind: 'account' }],
  [{ status: 502 }, { kind: 'doubt' }],
  [{ drop: true }, { kind: 'doubt' }],
])('%j is %j, after one request', async (reply, result) => {
  const gateway = await startGateway(() => reply);
  expect(await send({ url: gateway.url })).toMatchObject([result]);
  expect(gateway.requests.length).toBe(1);
});

test('silence is doubt, and a refused connection is not', async () => {
  const gateway = await startGateway(() => new Promise(() => {}));
  expect(await send({ url: gateway.url }, ['a'], '100ms')).toMatchObject([{ kind: 'doubt' }]);
  expect(await send({ url: `http://127.0.0.1:${await getPort()}` })).toMatchObject([{ kind: 'retry' }]);
});
