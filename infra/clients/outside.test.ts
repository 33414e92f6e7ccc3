import { expect, onTestFinished, test } from 'vitest';
import { startService } from '../../test/support/vendors.ts';
import { connectOutside, isReachable } from './outside.ts';

test('only public addresses and allowed ranges are reachable', () => {
  const barred = [
    '127.0.0.1',
    '0.0.0.0',
    '10.2.0.1',
    '172.16.0.1',
    '192.168.1.1',
    '169.254.1.1',
    '100.64.0.1',
    '224.0.0.1',
  ];
  const barred6 = [
    '::1',
    '::',
    'fe80::1',
    'fd00::1',
    '::ffff:127.0.0.1',
    '::7f00:1',
    '64:ff9b::a00:1',
    '2002:7f00:1::',
  ];
  const reachable = ['93.184.215.14', '2606:2800:21f::1', '10.1.0.1', '::ffff:10.1.0.1'];
  expect([...barred, ...barred6, ...reachable].filter((address) => isReachable(address, ['10.1.0.0/16']))).toEqual(
    reachable,
  );
});

test('by default loopback is refused, however it is spelt', async () => {
  const service = await startService();
  const outside = connectOutside([]);
  onTestFinished(outside.close);
  for (const host of ['127.0.0.1', 'localhost', '2130706433', '0x7f.1', '[::ffff:7f00:1]']) {
    await expect(outside.get(`http://${host}:${service.port}/`, 5000), host).rejects.toThrow('is a private address');
  }
  expect(service.requests).toEqual([]);
});

test('a name is checked again for each connection, so a change in DNS gets nowhere', async () => {
  const allowed = await startService(() => ({ headers: { connection: 'close' } }));
  const answers = ['127.0.0.1', '127.0.0.2'];
  const outside = connectOutside(['127.0.0.1/32'], (_host, _options, done) =>
    done(null, [{ address: answers.shift(), family: 4 }]),
  );
  onTestFinished(outside.close);
  const url = `http://shop.test:${allowed.port}/`;
  await (await outside.get(url, 5000)).body.dump();
  await expect(outside.get(url, 5000)).rejects.toThrow('shop.test is a private address');
  expect(allowed.requests.length).toBe(1);
});
