import { ActionIcon, Checkbox, Group, NativeSelect, Paper, Stack, Text, TextInput } from '@mantine/core';
import { X } from 'lucide-react';
import { type ReactNode, useId, useState } from 'react';
import { type Condition, condition, type FieldTest } from '../../../schema/operations/specs/condition.ts';
import { useRead } from '../../api.ts';
import { Add } from '../../components/form/collections.tsx';
import { type InputProps, Lines, Quantity } from '../../components/form/inputs.tsx';
import { counted, plain } from '../../format.ts';

type Takes = 'nothing' | 'text' | 'list' | 'number' | 'date' | 'days';

const TESTS: Record<FieldTest['op'], [words: string, takes: Takes]> = {
  is: ['is', 'text'],
  in: ['is one of', 'list'],
  contains: ['contains', 'text'],
  'starts-with': ['starts with', 'text'],
  'ends-with': ['ends with', 'text'],
  has: ['is a list with', 'text'],
  exists: ['is not empty', 'nothing'],
  above: ['is above', 'number'],
  'at-least': ['is at least', 'number'],
  below: ['is below', 'number'],
  'at-most': ['is at most', 'number'],
  before: ['is before', 'date'],
  on: ['is on', 'date'],
  after: ['is after', 'date'],
  'over-days-ago': ['is older than', 'days'],
  'in-last-days': ['is in the last', 'days'],
  'in-next-days': ['is in the next', 'days'],
  'in-days': ['is in exactly', 'days'],
  anniversary: ['has its anniversary in', 'days'],
};
const OWN_FIELDS = ['email', 'phone', 'language', 'market', 'brand', 'time_zone', 'contact_id'];

interface Editing<Value = Condition> {
  value: Value;
  onChange(value: Condition): void;
  /** The id of the lists that suggest fields and tags. */
  list: string;
}

export function isComplete(value: Condition): boolean {
  return condition.safeParse(value).success;
}

export function conditionWords(value: Condition, isNested = false): string {
  if ('tag' in value) return `has the tag ${value.tag}`;
  if ('not' in value) return `not (${conditionWords(value.not)})`;
  if ('field' in value) {
    const [words, takes] = TESTS[value.op];
    const given = 'value' in value ? value.value : undefined;
    return `${value.field} ${words} ${takes === 'days' ? counted(Number(given ?? 0), 'day') : plain(given)}`.trim();
  }
  const [join, parts] = 'all' in value ? [' and ', value.all] : [' or ', value.any];
  if (parts.length === 0) return 'all' in value ? 'every contact' : 'nobody';
  const words = parts.map((part) => conditionWords(part, isNested || parts.length > 1)).join(join);
  return isNested && parts.length > 1 ? `(${words})` : words;
}

export function OptionalCondition({
  label,
  value,
  onChange,
}: Pick<InputProps<Condition>, 'label' | 'value' | 'onChange'>): ReactNode {
  return (
    <>
      <Checkbox
        label={label}
        checked={value !== undefined}
        onChange={() => onChange(value ? undefined : { all: [] })}
      />
      {value && <ConditionBuilder value={value} onChange={onChange} />}
    </>
  );
}

export function ConditionBuilder({ value, onChange }: Omit<Editing, 'list'>): ReactNode {
  const list = useId();
  const attributes =
    useRead('contacts.list', { limit: 50 }).data?.flatMap((contact) => Object.keys(contact.attributes)) ?? [];
  // Listing them reads every contact, so it waits until somebody edits.
  const [isEdited, setEdited] = useState(false);
  const tags = useRead('tags.list', isEdited ? { limit: 200 } : undefined, { lasting: true }).data ?? [];
  return (
    <div onFocusCapture={() => setEdited(true)}>
      <datalist id={`${list}fields`}>
        {[...new Set([...attributes, ...OWN_FIELDS])].map((field) => (
          <option key={field} value={field} />
        ))}
      </datalist>
      <datalist id={`${list}tags`}>
        {tags.map(({ tag }) => (
          <option key={tag} value={tag} />
        ))}
      </datalist>
      <Parts value={'all' in value || 'any' in value ? value : { all: [value] }} onChange={onChange} list={list} />
    </div>
  );
}

function Parts({ value, onChange, list }: Editing<{ all: Condition[] } | { any: Condition[] }>): ReactNode {
  const [join, parts] = 'all' in value ? (['all', value.all] as const) : (['any', value.any] as const);
  const set = (next: Condition[], how: string = join) => onChange(how === 'all' ? { all: next } : { any: next });
  return (
    <Stack gap="xs">
      <Group gap="xs">
        <NativeSelect
          aria-label="How many must hold"
          value={join}
          data={[
            { value: 'all', label: 'All of these' },
            { value: 'any', label: 'Any of these' },
          ]}
          onChange={({ target }) => set(parts, target.value)}
        />
        {parts.length === 0 && (
          <Text c="dimmed">Without a condition, that is {join === 'all' ? 'every contact' : 'nobody'}.</Text>
        )}
      </Group>
      {parts.map((part, at) => (
        <Paper key={at} withBorder p="xs" role="group" aria-label={`Condition ${at + 1}`}>
          <Group gap="xs" wrap="nowrap" align="start">
            <Part value={part} onChange={(next) => set(parts.with(at, next))} list={list} />
            <ActionIcon
              variant="default"
              aria-label="Remove this condition"
              onClick={() => set(parts.toSpliced(at, 1))}
            >
              <X size={14} />
            </ActionIcon>
          </Group>
        </Paper>
      ))}
      <Group gap="xs">
        <Add onClick={() => set([...parts, { field: '', op: 'is', value: '' }])}>Field</Add>
        <Add onClick={() => set([...parts, { tag: '' }])}>Tag</Add>
        <Add onClick={() => set([...parts, join === 'all' ? { any: [] } : { all: [] }])}>Group</Add>
      </Group>
    </Stack>
  );
}

function Part({ value, onChange, list }: Editing): ReactNode {
  const negated = 'not' in value;
  const inner = negated ? value.not : value;
  const set = (next: Condition) => onChange(negated ? { not: next } : next);
  return (
    <Stack gap="xs" flex={1} miw={0}>
      {'not' in inner ? (
        <Part value={inner} onChange={set} list={list} />
      ) : 'tag' in inner ? (
        <TextInput
          label="Has the tag"
          list={`${list}tags`}
          value={inner.tag}
          onChange={({ target }) => set({ tag: target.value })}
        />
      ) : 'field' in inner ? (
        <Test value={inner} onChange={set} list={list} />
      ) : (
        <Parts value={inner} onChange={set} list={list} />
      )}
      <Checkbox
        size="xs"
        label="Not: those for whom this doesn't hold"
        checked={negated}
        onChange={() => onChange(negated ? inner : { not: inner })}
      />
    </Stack>
  );
}

function Test({ value: test, onChange, list }: Editing<FieldTest>): ReactNode {
  const [, takes] = TESTS[test.op];
  const value = 'value' in test ? test.value : undefined;
  const set = (fields: object) => onChange(JSON.parse(JSON.stringify({ ...test, ...fields })));
  return (
    <div className="fields" style={{ gridTemplateColumns: 'repeat(auto-fit, minmax(8rem, 1fr))', gap: '0.5rem' }}>
      <TextInput
        label="Field"
        list={`${list}fields`}
        value={test.field}
        onChange={({ target }) => set({ field: target.value })}
      />
      <NativeSelect
        label="Test"
        value={test.op}
        data={Object.entries(TESTS).map(([op, [words]]) => ({ value: op, label: words }))}
        onChange={({ target }) =>
          set({
            op: target.value,
            value:
              TESTS[target.value as FieldTest['op']][1] === takes && typeof value !== 'boolean' ? value : undefined,
          })
        }
      />
      {(takes === 'text' || takes === 'date') && (
        <TextInput
          label="Value"
          type={takes}
          value={String(value ?? '')}
          onChange={({ target }) => set({ value: target.value })}
        />
      )}
      {(takes === 'number' || takes === 'days') && (
        <Quantity
          label={takes === 'days' ? 'Days' : 'Value'}
          value={value as number}
          onChange={(next) => set({ value: next })}
        />
      )}
      {takes === 'list' && (
        <Lines
          label="Values"
          value={(value as unknown[] | undefined)?.map(String)}
          onChange={(next) => set({ value: next })}
        />
      )}
    </div>
  );
}
