import { expect, test } from 'vitest';
import { Queue } from './queue.ts';

const loadOf = (share, fields) => ({ share, weight: 1, taskId: share, direct: false, ...fields });

/** Claims 100 rows every 30 ms. A load is done after 1,000, and its like comes again. Gives the rows by task. */
function serve(queue, claims) {
  const rows = {};
  const had = new Map();
  for (let claim = 0; claim < claims; claim++) {
    const [load] = queue.heads();
    queue.served(load, 100, claim * 30);
    rows[load.taskId] = (rows[load.taskId] ?? 0) + 100;
    had.set(load, (had.get(load) ?? 0) + 100);
    if (had.get(load) < 1000) continue;
    queue.remove(load);
    queue.heads();
    queue.add({ ...load });
  }
  return rows;
}

test('shares are served by their weights, and the tasks of one in turn', () => {
  const queue = new Queue();
  for (const load of [loadOf('a'), loadOf('b', { weight: 4 }), loadOf('b', { weight: 4, taskId: 'c' })])
    queue.add(load);
  const { a, b, c } = serve(queue, 5000);
  expect([a, b, c].map((rows) => Math.round(rows / 10_000))).toEqual([10, 20, 20]);
});

test("direct messages are next at once, but a flood of them doesn't starve another tenant", () => {
  const queue = new Queue();
  for (const share of ['a', 'b']) queue.add(loadOf(share));
  serve(queue, 1001);
  queue.add(loadOf('a', { taskId: 'direct', direct: true }));
  expect(queue.heads()[0].direct).toBe(true);
  const { a, b, direct } = serve(queue, 2000);
  expect([a, Math.round(b / 10_000), Math.round(direct / 10_000)]).toEqual([undefined, 10, 10]);
});
