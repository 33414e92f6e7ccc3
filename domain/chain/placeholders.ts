import type { Placeholders } from '../templates/liquid.ts';
import type { Job } from './job.ts';

/** The scene's and the rule's, then the row's, then the hook's. An empty cell is a missing placeholder. */
export function placeholdersOf(
  { constants, columns }: Job,
  values: string[],
  added?: Record<string, string>,
): Placeholders {
  const placeholders: Placeholders = { ...constants };
  for (let index = 0; index < columns.length; index++) {
    const value = values[index];
    if (value) placeholders[columns[index] as string] = value;
  }
  // The law wants the sender's, whatever a column says.
  if (constants.postal_address) placeholders.postal_address = constants.postal_address;
  return added ? Object.assign(placeholders, added) : placeholders;
}
