import type { Share } from '../../schema/operations/reports.ts';

/** For 95%. */
const Z = 1.959964;

export interface Sample {
  count: number;
  size: number;
}

/** Wilson's score interval, which holds for small counts too. */
function wilson({ count, size }: Sample): [rate: number, low: number, high: number] {
  const rate = count / size;
  const middle = count + Z ** 2 / 2;
  const spread = Z * Math.sqrt(count * (1 - rate) + Z ** 2 / 4);
  return [rate, (middle - spread) / (size + Z ** 2), (middle + spread) / (size + Z ** 2)];
}

function inPercent(values: [number, number, number]): Share {
  const [percent, low, high] = values.map((value) => Math.round(value * 10_000) / 100 + 0) as typeof values;
  return { percent, low, high };
}

export function rateOf(sample: Sample): Share {
  return inPercent(wilson(sample));
}

/** Newcombe's interval for the first rate less the second. */
export function differenceOf(one: Sample, other: Sample): Share {
  const [[a, lowA, highA], [b, lowB, highB]] = [wilson(one), wilson(other)];
  return inPercent([a - b, a - b - Math.hypot(a - lowA, highB - b), a - b + Math.hypot(highA - a, b - lowB)]);
}
