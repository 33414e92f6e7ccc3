import * as fc from 'fast-check';
import { Liquid } from 'liquidjs';
import { expect, test } from 'vitest';
import { compileText, join, MissingPlaceholder } from './liquid.ts';
import { derivePlainText } from './plain-text.ts';

const render = (source, placeholders, kind = 'html') => join(compileText(source, kind).render(placeholders));
const textOf = (html, placeholders) => join(derivePlainText(html, compileText(html, 'html')).render(placeholders));

function missing(source, placeholders) {
  try {
    return render(source, placeholders);
  } catch (error) {
    expect(error).toBeInstanceOf(MissingPlaceholder);
    return error.name;
  }
}

test.each([
  '{{ name }}',
  '{{ name | strip }}',
  '{{ name | escape }}',
  '{% echo name %}',
  '{% if name %}{{ name }}{% endif %}',
  '{% cycle name, name %}',
])('%s is escaped once in HTML', (source) => expect(render(source, { name: '<a&"b>' })).toBe('&lt;a&amp;&#34;b&gt;'));

test('a value is literal in text, and is never read as Liquid', () => {
  expect(render('{{ name }}', { name: '<{{ other }}>', other: 'x' }, 'plain')).toBe('<{{ other }}>');
});

test('a missing placeholder is named, unless the template provides for it', () => {
  expect(missing('{{ name }}', {})).toBe('name');
  expect(missing('{{ constructor }}', {})).toBe('constructor');
  expect(missing('{% if true %}{{ name | upcase }}{% endif %}', {})).toBe('name');
  expect(render('{{ name | default: "you" }}{% if name %}!{% endif %}', {})).toBe('you');
});

test('a missing placeholder does not slip through as an empty text, or as a size', () => {
  expect(missing('{% assign loud = name | upcase %}{{ loud }}', {})).toBe('name');
  expect(missing('{% if true %}{{ size }}{% endif %}', {})).toBe('size');
  expect(render('{{ size | default: "M" }} {{ a.size }}', { a: 'xy' })).toBe('M 2');
});

test('captured text and line breaks are escaped once', () => {
  const name = "O'B\n<x>";
  expect(render('{% capture hi %}<b>{{ name }}</b>{% endcapture %}{{ hi }}', { name })).toBe(
    '<b>O&#39;B\n&lt;x&gt;</b>',
  );
  for (const filters of ['newline_to_br', 'escape | newline_to_br']) {
    expect(render(`{{ name | ${filters} }}`, { name })).toBe('O&#39;B<br />\n&lt;x&gt;');
  }
});

test('what every message needs is known beforehand', () => {
  const source = '{% if a %}{{ b }}{% endif %}{{ c | upcase }}{{ d.e }}{{ f | default: 1 }}{% assign g = 1 %}{{ g }}';
  expect(compileText(source, 'html').required).toEqual(['c', 'd']);
});

test("the template's own text stays known inside a condition", () => {
  const { pieces, fixed } = compileText('{% if a %}<p>{{ a }}</p>{% endif %}', 'html').render({ a: 'x' });
  expect(pieces.map((piece) => [piece, fixed.has(piece)])).toEqual([
    ['<p>', true],
    ['x', false],
    ['</p>', true],
  ]);
});

test('rendering in pieces gives what Liquid gives', async () => {
  const engine = new Liquid({ outputEscape: 'escape' });
  const piece = fc.constantFrom(
    ...[' text ', '\n', '{{ a }}', '{{- b -}}', '{{ a | upcase }}', '{{ true }}', '{% raw %}{{ a }}{% endraw %}'],
    ...['{% assign a = b %}', '{% capture b %}[{{ 1 }}]{% endcapture %}', '{% increment n %}'],
    ...['{% for a in (1..2) %}{{ a }}{% endfor %}', '{%- if a == b -%} same {%- endif -%}'],
  );
  const value = fc.string({ minLength: 1 });
  const property = fc.property(fc.array(piece), value, value, (pieces, a, b) => {
    expect(render(pieces.join(''), { a, b })).toBe(engine.parseAndRenderSync(pieces.join(''), { a, b }));
  });
  await fc.assert(property, { seed: 2027, numRuns: 500 });
});

test("a template can't read a file or loop without end", () => {
  expect(() => compileText('{% render "package.json" %}', 'plain')).toThrow('tag "render" not found');
  expect(() => render('{% for i in (1..999999999) %}x{% endfor %}', {})).toThrow('limit');
});

test('the text part keeps links, conditions and literal values', () => {
  const html =
    '<style>p{}</style><h1>Hi {{ name }}</h1>{% if vip %}<p>VIP</p>{% endif %}<a href="https://example.com/?c={{ code }}&amp;x">Go</a>';
  expect(textOf(html, { name: 'A & <B>', code: '7' }).replace(/\s+/g, ' ')).toBe(
    'Hi A & <B> Go (https://example.com/?c=7&x)',
  );
});

test('the text part is right where Liquid hides in markup or makes markup', () => {
  expect(
    textOf('<head>{% assign x = name %}</head><body><p class="{% if x %}a{% endif %}">{{ x }}</p></body>', {
      name: 'A&B',
    }),
  ).toBe('A&B');
  expect(textOf('<p>{{ body | raw }}</p>', { body: '<b>bold</b>' })).toBe('bold');
});
