// Inside, money is a whole number of millionths, so that sums are exact.

export function toMillionths(amount: number): number {
  return Math.round(amount * 1e6);
}

export function fromMillionths(millionths: number): number {
  return Math.round(millionths) / 1e6;
}
