import { Refusal } from '../../schema/operations/refusal.ts';

const ADVICE =
  'Save the file as CSV in UTF-8, or name its encoding, as in --encoding windows-1252 or --encoding utf-16le (in an apply file: encoding).';

/** Decodes a file into pieces of text whose every line end is a line feed. */
export async function* decodeLines(bytes: AsyncIterable<Uint8Array>, encoding: string): AsyncGenerator<string> {
  const decoder = strictDecoder(encoding);
  let line = 1;
  let endedInReturn = false;
  let previous: Uint8Array = new Uint8Array();

  function decode(chunk?: Uint8Array): string {
    let text: string;
    try {
      text = decoder.decode(chunk, { stream: chunk !== undefined });
    } catch {
      // Read again from the start of the line, leniently, to see how far the good text goes.
      const again = Buffer.concat([previous.subarray(previous.lastIndexOf(0x0a) + 1), chunk ?? new Uint8Array()]);
      throw notText(new TextDecoder(encoding).decode(again), '\uFFFD', '');
    }
    if (text.includes('\0')) throw notText(text, '\0', ': it holds a NUL character');
    if (text === '') return text;
    if (endedInReturn && text.startsWith('\n')) text = text.slice(1);
    endedInReturn = text.endsWith('\r');
    text = text.replace(/\r\n?/g, '\n');
    line += countLineEnds(text);
    return text;
  }

  function notText(text: string, mark: string, cause: string): Refusal {
    const before = text.slice(0, Math.max(0, text.indexOf(mark))).replace(/\r\n?/g, '\n');
    return new Refusal(
      'invalid',
      `Line ${line + countLineEnds(before)} is not ${decoder.encoding} text${cause}. ${ADVICE}`,
    );
  }

  for await (const chunk of bytes) {
    yield decode(chunk);
    previous = chunk;
  }
  yield `${decode()}\n`;
}

export function countLineEnds(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++;
  return count;
}

function strictDecoder(encoding: string): InstanceType<typeof TextDecoder> {
  try {
    return new TextDecoder(encoding, { fatal: true });
  } catch {
    throw new Refusal('invalid', `There is no encoding named ${encoding}. Try utf-8, utf-16le, windows-1252 or gbk.`);
  }
}
