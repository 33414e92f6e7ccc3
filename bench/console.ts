import { execa } from 'execa';
import { launchChromium } from '../test/support/chromium.ts';
import { detailPages, listedPages, settled, signIn } from '../test/support/console.ts';
import { FANFARE } from '../test/support/processes.ts';
import { timeCalls } from './calls.ts';
import { fill, LARGE, SMALL } from './filling.ts';
import { percentile, whole, withRig } from './rig.ts';

const GOAL_MS = 1000;
const COMMAND_GOAL_MS = 300;
const COMMANDS = [['--help'], ['me', 'show'], ['tasks', 'list', '--limit', '10']];

/** Each page is loaded by its address, and timed until nothing on it is loading. */
async function timePages({ env, client }, shown) {
  const browser = await launchChromium();
  try {
    const page = await signIn(browser, env.FANFARE_URL, client);
    const listed = await listedPages(page);
    const times = [];
    for (const path of [...listed, ...detailPages(shown)]) {
      const began = performance.now();
      await page.goto(path);
      await settled(page);
      times.push({ path: `/${path.replace(/[\da-f-]{36}/, 'ID')}`, ms: performance.now() - began });
      const [failure] = await page.getByRole('alert').allInnerTexts();
      if (failure) throw new Error(`${path}: ${failure}`);
    }
    return times;
  } finally {
    await browser.close();
  }
}

/** The median of five runs of the slowest, from its start to its end. */
async function timeCommands({ env }) {
  async function median(file, args) {
    const runs = [];
    for (let run = 0; run < 5; run++) runs.push((await execa(file, args, { env })).durationMs);
    return percentile(runs, 0.5);
  }
  const [bare, medians] = [await median(process.execPath, ['-e', '']), []];
  for (const args of COMMANDS) medians.push(await median(FANFARE, args));
  const slowest = Math.max(...medians);
  return {
    met: slowest < COMMAND_GOAL_MS,
    text: `a command takes ${whole(slowest)} ms, and Node alone ${whole(bare)} (goal ${COMMAND_GOAL_MS})`,
  };
}

export function consolePages() {
  return withRig('http', async (rig) => {
    const few = await fill(rig, 'small-sale', SMALL);
    const [small, smallCalls, command] = [
      await timePages(rig, few),
      await timeCalls(rig, few),
      await timeCommands(rig),
    ];
    const many = await fill(rig, 'sale', LARGE);
    const [large, { timed, uncalled }] = [await timePages(rig, many), await timeCalls(rig, many)];
    for (const [label, ms] of [...timed].sort((a, b) => b[1] - a[1]).slice(0, 40))
      console.log(`  ${label}: ${whole(ms)} ms, and ${whole(smallCalls.timed.get(label))} ms with 10 messages`);
    console.log(
      `  The median of ${timed.size} calls took ${whole(percentile([...timed.values()], 0.5))} ms. Not called: ${uncalled.join(', ')}`,
    );
    const slowest = large.map((page, at) => ({ ...page, baseline: small[at].ms })).sort((a, b) => b.ms - a.ms);
    for (const { path, ms, baseline } of slowest.slice(0, 10))
      console.log(`  ${path}: ${whole(ms)} ms, and ${whole(baseline)} ms with 10 messages`);
    const sum = (times) => times.reduce((total, { ms }) => total + ms, 0);
    return [
      command,
      {
        met: slowest[0].ms < GOAL_MS,
        text: `with ${whole(LARGE.messages)} messages, the slowest of ${large.length} pages is whole after ${whole(slowest[0].ms)} ms (goal ${whole(GOAL_MS)}), and the median after ${whole(slowest[large.length >> 1].ms)} ms; all take ${(sum(large) / sum(small)).toFixed(2)} times as long as with 10`,
      },
    ];
  });
}
