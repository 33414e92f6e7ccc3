import { describe, expect, test } from 'vitest';
import { Refusal } from '../../schema/operations/refusal.ts';
import { join } from './liquid.ts';
import { compileTemplate, subjectOf } from './template.ts';

const LINK = 'https://mail.example/u/1';

async function render(template, { values = {}, language, footer, snippets = {}, channel = 'email' } = {}) {
  const library = (_kind, name) => {
    if (!snippets[name]) throw new Refusal('invalid', `no snippet ${name}`);
    return { spec: { name, ...snippets[name] } };
  };
  const whole = channel === 'email' ? { subject: 's', ...template } : template;
  const compiled = await compileTemplate(whole, { channel, footer, library, imageUrl: String });
  const content = compiled.render({ unsubscribe_url: LINK, postal_address: 'Kade 1', ...values }, language);
  return { subject: subjectOf(content), text: join(content.text), html: content.html && join(content.html) };
}

describe('languages', () => {
  const template = {
    text: 'en',
    language: 'en',
    languages: { pt: { text: 'pt' }, 'pt-BR': { text: 'br' }, es: { text: 'es' }, fr: { subject: 'sujet' } },
    fallbacks: { gl: 'pt', ca: 'gl', 'es-US': 'en', x1: 'x2', xx: 'yy', yy: 'xx' },
  };

  test.each([
    ['PT_br', 'br'],
    ['pt-PT', 'pt'],
    ['ca-ES', 'pt'],
    ['es-MX', 'es'],
    ['es-US', 'en'],
    ['xx', 'en'],
    ['Klingon, old', 'en'],
    [undefined, 'en'],
  ])('%s gets %s', async (language, text) => expect((await render(template, { language })).text).toBe(text));

  test("a template's own language comes before the broader one", async () => {
    const brazil = { text: 'br', language: 'pt-BR', languages: { pt: { text: 'pt' } } };
    const texts = await Promise.all(
      ['pt-BR', undefined, 'pt-AO'].map(async (language) => (await render(brazil, { language })).text),
    );
    expect(texts).toEqual(['br', 'br', 'pt']);
  });

  test('a language can have only its own subject', async () => {
    expect(await render(template, { language: 'fr' })).toMatchObject({ subject: 'sujet', text: 'en' });
  });

  test("snippets follow the reader's language, or else the template's", async () => {
    const snippets = { hi: { text: 'Hi', languages: { nl: 'Hoi', de: { text: 'Hallo' } } } };
    const given = { text: '{% snippet "hi" %}', language: 'nl' };
    const texts = await Promise.all(
      ['de-AT', 'fr'].map(async (language) => (await render(given, { snippets, language })).text),
    );
    expect(texts).toEqual(['Hallo', 'Hoi']);
  });
});

describe('snippets', () => {
  test('text is escaped in HTML and its Liquid is not; markup is refused where text is needed', async () => {
    const snippets = { a: { text: '<{{ x | default: "&" }}> {% snippet b %}' }, b: { html: '<i>b</i>' } };
    expect((await render({ html: '{% snippet "a" %}' }, { snippets })).html).toBe('&lt;&amp;&gt; <i>b</i>');
    await expect(render({ text: '{% snippet "a" %}' }, { snippets })).rejects.toThrow('the snippet b has only html');
  });

  test("they can't hold themselves, or multiply without end", async () => {
    await expect(render({ text: '{% snippet a %}' }, { snippets: { a: { text: '{% snippet a %}' } } })).rejects.toThrow(
      'holds itself',
    );
    const times = (name) => ({ text: `{% snippet ${name} %}`.repeat(1000) });
    const snippets = { a: times('b'), b: times('c'), c: times('d'), d: { text: 'x' } };
    await expect(render({ text: '{% snippet a %}' }, { snippets })).rejects.toThrow('over 1000000 characters');
  });
});

describe('markup', () => {
  test('CSS is inlined, and Liquid and media queries come through unharmed', async () => {
    const style = '<style>td { color: {{ color }} } @media (max-width: 1px) { td { color: red } }</style>';
    const table =
      '<table>{% for n in (1..2) %}<tr><td title="{{ x | default: "y" }}">{% if n > 1 %}&nbsp;é{% endif %}</td></tr>{% endfor %}</table>';
    const { html } = await render({ html: style + table }, { values: { color: 'blue' } });
    expect(html).toContain('@media (max-width: 1px)');
    expect(html).toContain(
      '<table><tr><td title="y" style="color: blue;"></td></tr><tr><td title="y" style="color: blue;">&nbsp;é</td></tr></table>',
    );
  });

  const mjml = (inner) => ({
    mjml: `<mjml><mj-body><mj-section><mj-column>${inner}</mj-column></mj-section></mj-body></mjml>`,
  });

  test('MJML keeps a condition in mj-raw, and is refused where it would drop one', async () => {
    const raw = mjml(
      '<mj-raw>{% if vip %}</mj-raw><mj-text color="{{ c }}">Secret</mj-text><mj-raw>{% endif %}</mj-raw>',
    );
    expect((await render(raw)).html).not.toContain('Secret');
    expect((await render(raw, { values: { vip: 'y', c: 'red' } })).html).toMatch(/color:red.*Secret/s);
    await expect(render(mjml('{% if vip %}<mj-text>Secret</mj-text>{% endif %}'))).rejects.toThrow('<mj-raw>');
  });

  test('MJML reads no file, and its errors are named', async () => {
    await expect(render(mjml('<mj-include path="package.json" type="html" />'))).rejects.toThrow(
      'mj-include reads files',
    );
    await expect(render(mjml('<mj-txet>x</mj-txet>'))).rejects.toThrow(/line 1: .*mj-txet/);
  });

  test('Liquid that MJML would drop is named, and one in a title is fine', async () => {
    await expect(render(mjml('{{ promo }}'))).rejects.toThrow('MJML would drop {{ promo }}');
    const titled =
      '<mjml><mj-head><mj-title>{% if x %}A{% else %}B{% endif %}</mj-title></mj-head><mj-body></mj-body></mjml>';
    expect((await render({ mjml: titled })).html).toContain('<title>B</title>');
  });

  test('the rules of a class that Liquid chooses are kept', async () => {
    expect(
      (await render({ html: '<style>.vip{color:red}</style><p class="{{ tier }}">x</p>' }, { values: { tier: 'vip' } }))
        .html,
    ).toContain('.vip{color:red}');
  });

  test("the text part has no link of a branch that isn't taken", async () => {
    const html =
      '{% if vip %}<a href="https://example.com/vip">{% else %}<a href="https://example.com/all">{% endif %}Shop</a>';
    expect((await render({ html })).text).toBe('Shop (https://example.com/all)');
  });

  test('absurd templates are refused or fail, without taking the process along', async () => {
    await expect(render({ html: `{% raw %}${'{{'.repeat(200_000)}{% endraw %}` })).rejects.toThrow('never closes');
    await expect(render({ text: `{% for i in (1..900) %}${'x'.repeat(400_000)}{% endfor %}` })).rejects.toThrow(
      'longer than',
    );
    expect((await render({ html: '<div>'.repeat(5000) })).html.length).toBe(25_000);
    await expect(render({ text: '{% assign unsubscribe_url = "x" %}' })).rejects.toThrow("Fanfare's to fill");
  });

  test('a value adds no header', async () => {
    expect(
      (await render({ subject: '{{ x }}', text: 't' }, { values: { x: 'a\r\nBcc: b@example.com' } })).subject,
    ).toBe('a Bcc: b@example.com');
  });
});

describe('UTM parameters', () => {
  const utm = { source: 'a b', medium: 'email' };
  const Q = 'utm_source=a+b&utm_medium=email';
  const values = {
    page: 'https://example.com/?p=1#top',
    query: 'https://example.com/?p=1',
    code: 'X',
    path: 'x?y=1',
    mail: 'mailto:a@example.com',
  };

  test.each([
    ['https://example.com', `https://example.com?${Q}`],
    ['https://example.com/?a=1#b', `https://example.com/?a=1&${Q}#b`],
    ['https://example.com/{{ path }}', `https://example.com/x?y=1&${Q}`],
    ['{{ page }}', `https://example.com/?p=1&${Q}#top`],
    ['https://example.com/?utm_source=own', 'https://example.com/?utm_source=own'],
    ['{{ query }}&amp;c={{ code }}', `https://example.com/?p=1&c=X&${Q}`],
    ['{{ query }}#top', `https://example.com/?p=1&${Q}#top`],
    ['{{ mail }}', 'mailto:a@example.com'],
    ['tel:123', 'tel:123'],
    ['#top', '#top'],
    ['{{ unsubscribe_url }}', LINK],
  ])('%s becomes %s', async (href, wanted) => {
    const { html } = await render({ html: `<a class="x" href="${href}">Go</a>`, utm }, { values });
    expect(html).toBe(`<a class="x" href="${wanted.replaceAll('&', '&amp;')}">Go</a>`);
  });

  test('in text, a full stop is no part of the link', async () => {
    expect(
      (await render({ text: 'See https://example.com/a. 看https://example.com/b。谢谢', utm }, { channel: 'sms' }))
        .text,
    ).toBe(`See https://example.com/a?${Q}. 看https://example.com/b?${Q}。谢谢`);
  });
});

describe('what the law asks for', () => {
  const link = '<a href="{{ unsubscribe_url }}">Stop</a>';
  const footer = { postalAddress: 'Kade 1' };

  test.each([
    '<p>Hi</p>',
    `{% if vip %}${link}{% endif %}`,
    `<!-- ${link} {{ postal_address }} -->`,
    '<img src="{{ unsubscribe_url }}">',
    '<body>{% if vip %}</body>{% endif %}',
  ])('%s gets a footer in both parts', async (source) => {
    const { html, text } = await render({ html: source }, { footer });
    expect(html).toMatch(/Kade 1<br><a href="https:[^>]+>Unsubscribe<\/a><\/p>$/);
    expect(text).toContain(`Kade 1\nUnsubscribe (${LINK})`);
  });

  test('each part gets only what it lacks', async () => {
    const { html, text } = await render(
      { html: `{{postal_address}} ${link}`, text: 'Bye {{ postal_address }}' },
      { footer },
    );
    expect([html, text]).toEqual([`Kade 1 <a href="${LINK}">Stop</a>`, `Bye Kade 1\n\nUnsubscribe: ${LINK}`]);
  });

  test('HTML that would hide the footer is refused', async () => {
    await expect(render({ html: '<p>Hi</p><!-- to do' }, { footer })).rejects.toThrow('never closed');
  });

  test('an SMS has its opt-out line once', async () => {
    const sms = async (text) => (await render({ text }, { channel: 'sms', footer: { optOutLine: 'STOP to 99' } })).text;
    expect([
      await sms('NONSTOP to 99'),
      await sms('Hi\n'),
      await sms('Hi. STOP to 99'),
      await sms('{% if x %}STOP to 99{% endif %}Hi'),
    ]).toEqual(['NONSTOP to 99\nSTOP to 99', 'Hi\nSTOP to 99', 'Hi. STOP to 99', 'Hi\nSTOP to 99']);
  });
});

test('variables have their types in Liquid', async () => {
  const variables = { vip: { type: 'boolean' }, items: { type: 'json' }, note: { type: 'text', required: false } };
  const text =
    '{% if vip %}VIP{% endif %}{% if note %}!{% endif %}{{ note }}{{ vip }}{% for item in items %} {{ item.name }}{% endfor %}';
  expect((await render({ text, variables }, { values: { vip: 'No', items: '[{"name": "hat"}]' } })).text).toBe(
    'false hat',
  );
  await expect(
    render({ text: 'x', variables: { to: { type: 'url' } } }, { values: { to: 'javascript:x()' } }),
  ).rejects.toMatchObject({ problem: 'is not an http or https URL' });
});

test.each([
  ['{% if no %}A{% endif %}{% if no == "FALSE" %}B{% endif %}{% if yes == true %}C{% endif %}{{ no }}', 'BCFALSE'],
  ['{% if big > small %}A{% endif %}{% if big == 100 %}B{% endif %}{% case big %}{% when 100 %}C{% endcase %}', 'ABC'],
  [
    '{{ small }} {% if true %}{{ small }}{% endif %} {{ small | plus: 1 }} {{ small | prepend: "€" }}',
    '20.50 20.50 21.5 €20.50',
  ],
  ['{{ address.city }}{% for tool in tools %} {{ tool }}{% endfor %}', 'Delft go ts'],
  ['{{ gone | capitalize | default: "there" }} {{ name | capitalize | default: "there" }}', 'there Ann'],
])('%s gives %s', async (text, wanted) => {
  const values = {
    no: 'FALSE',
    yes: 'true',
    big: '100',
    small: '20.50',
    address: '{"city": "Delft"}',
    tools: '["go", "ts"]',
    name: 'ann',
  };
  const variables = { big: { type: 'number' }, small: { type: 'number' } };
  expect((await render({ text, variables }, { values })).text).toBe(wanted);
});

test('captured text is escaped once, also after it is stripped or tagged', async () => {
  const html =
    '{% capture hi %} {{ name }} {% endcapture %}{% capture to %}https://example.com/?a=1&amp;b{% endcapture %}<a href="{{ to }}">{{ hi | strip }}</a>';
  expect((await render({ html, utm: { source: 'f' } }, { values: { name: "O'Neil" } })).html).toBe(
    '<a href="https://example.com/?a=1&amp;b&amp;utm_source=f">O&#39;Neil</a>',
  );
});
