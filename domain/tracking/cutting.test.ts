import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileText, join } from '../templates/liquid.ts';
import { cutHtml, PIXEL } from './cutting.ts';

const link = fc.tuple(
  fc.constantFrom('"', "'"),
  fc.constantFrom(
    'https://a.example/x',
    'https://a.example/{{ id }}/y',
    '{{ url }}',
    'https://a.example/{% if id %}b{% endif %}',
    '#top',
    'tel:{{ id }}',
  ),
);
const text = fc.constantFrom(
  '<p>{{ name }}</p>',
  ' href="https://not.example/" ',
  '{% if id %}"{% endif %}',
  "it's",
  '</body>',
);

test('cutting finds each web link of the template, none in a value, and changes nothing else', async () => {
  const property = fc.property(fc.array(fc.oneof(link, text)), (parts) => {
    const source = parts
      .map((part) => (typeof part === 'string' ? part : `<a id=1 href=${part[0]}${part[1]}${part[0]}>x</a>`))
      .join('');
    const rendered = compileText(source, 'html').render({
      id: '7',
      url: 'https://b.example/',
      name: '<a href="https://evil.example/">',
    });
    const cut = cutHtml(rendered).parts;
    expect(cut.map((part) => part.url ?? part).join('')).toBe(join(rendered));
    expect(cut.filter((part) => part.url).length).toBe(
      parts.filter((part) => typeof part !== 'string' && !/^(#|tel)/.test(part[1])).length,
    );
    expect(cut).toContain(PIXEL);
  });
  await fc.assert(property, { seed: 2027, numRuns: 300 });
});
