const WITHIN_MS = 2000;

interface Side {
  version: number;
  spec: object;
}

/** A unified diff of two versions as YAML. A side that is missing is empty. */
export async function diffSpecs(name: string, before?: Side, after?: Side): Promise<string> {
  const [{ createTwoFilesPatch, FILE_HEADERS_ONLY }, { stringify }] = await Promise.all([
    import('diff'),
    import('yaml'),
  ]);
  const label = (side?: Side): string => (side ? `${name}@${side.version}` : 'none');
  const show = (side?: Side): string => (side ? stringify(side.spec, { lineWidth: 0, sortMapEntries: true }) : '');
  const [from, to] = [show(before), show(after)];
  if (from === to) return '';
  const options = { timeout: WITHIN_MS, headerOptions: FILE_HEADERS_ONLY };
  const diff = createTwoFilesPatch(label(before), label(after), from, to, undefined, undefined, options);
  return diff ?? `${label(before)} and ${label(after)} differ in too many lines to compare.\n`;
}
