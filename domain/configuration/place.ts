import { type Kind, kinds } from '../../schema/operations/kinds.ts';
import { Refusal } from '../../schema/operations/refusal.ts';

/** Makes a refusal say which entry of the configuration it is about. */
export async function about<Result>(kind: Kind, name: string, act: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await act();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    throw new Refusal(error.code, `${kinds[kind].singular} ${name}: ${error.message}`);
  }
}
