// What is recorded in a variant's place. No variant's name can hold a bracket.

export const HOLDOUT = '(holdout)';
/** After the name, for those who got it once it had won. */
export const WINNER = ' (winner)';

export function variantName(label: string | null | undefined): string | undefined {
  return label?.replace(WINNER, '');
}
