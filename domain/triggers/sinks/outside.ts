// Sinks that write outside Postgres. A table and a topic are written before the commit, so a crash may repeat a write and never loses one.

import { sql } from 'drizzle-orm';
import { isRefusedByKafka } from '../../../infra/clients/kafka.ts';
import { type Platform, rootCause } from '../../../infra/platform.ts';
import { outsideTopic } from '../../../schema/kafka/topics.ts';
import { Refusal } from '../../../schema/operations/refusal.ts';
import type { SinkSpec } from '../../../schema/operations/specs/triggers.ts';
import { problemInJson } from '../../access/bodies.ts';
import { MAX_EVENT_LENGTH } from '../../events/event.ts';
import { isTopicGranted } from '../../events/sources.ts';
import { asText } from '../../expressions/functions.ts';
import { FULL, MAX_ROW_LENGTH, writeRows } from '../../tables/tables.ts';
import { compileValues, named, type Operate, type Place } from '../operator.ts';
import type { Passing, Run } from '../run.ts';

const PER_DELIVERY = 100;

export function requireStorable<Value>(value: Value): Value {
  const problem = problemInJson(value);
  if (problem) throw new Error(`a value ${problem}`);
  return value;
}

function jsonOf(values: object, most: number): string {
  const json = JSON.stringify(values);
  if (json.length > most) throw new Error(`its values are longer than ${most} characters`);
  return json;
}

export function tableSink({ name: table, key, values }: NonNullable<SinkSpec['table']>, place: Place): Operate {
  const { name, compile, shape, tables } = place;
  const { definitionId, spec } = named(tables, 'table', table);
  const odd = Object.keys(values).find((column) => !spec.columns.includes(column));
  if (odd) throw new Refusal('invalid', `the table ${table} has no column ${odd}.`);
  const [keyOf, valuesOf] = [compile(key, shape), compileValues(place, values)];

  return async (all, run, commit) => {
    const rows = await run.each(name, all, (passing) => {
      const row = {
        passing,
        at: passing.event.at,
        key: asText(keyOf(passing.scope)),
        values: jsonOf(valuesOf(passing.scope), MAX_ROW_LENGTH),
      };
      if (!row.key || row.key.length > 320) throw new Error('its key is empty, or longer than 320 characters');
      if (run.isTrial) run.explain(name, passing, `${row.key}: ${row.values}`);
      return row;
    });
    const refused = new Set(commit ? await writeRows(run.platform.redis, commit.tenantId, definitionId, rows) : []);
    for (const { passing } of refused) run.fail(name, passing, FULL);
    return rows.filter((row) => !refused.has(row)).map(({ passing }) => passing);
  };
}

/** Each has the event's id and time, by which its reader knows a repeat. */
function recordsOf(
  place: Place,
  values: Record<string, string>,
): (all: Passing[], run: Run) => Promise<[Passing, string][]> {
  if ('id' in values || 'at' in values) throw new Refusal('invalid', "values: id and at are the event's own.");
  const valuesOf = compileValues(place, { id: 'event.id', at: 'event.at', ...values });
  return (all, run) =>
    run.each(place.name, all, (passing) => {
      const json = jsonOf(requireStorable(valuesOf(passing.scope)), MAX_EVENT_LENGTH);
      run.explain(place.name, passing, json);
      return [passing, json];
    });
}

/** Returns a problem that wouldn't pass by waiting, while every other trigger of the source waited too. */
async function publish(
  platform: Platform,
  tenantId: string,
  name: string,
  records: [Passing, string][],
): Promise<string | undefined> {
  const [{ kafka }, topic] = [platform, outsideTopic(name)];
  if (!(await isTopicGranted(platform, tenantId, 'writesTopics', name))) return 'is not granted to this tenant';
  if (!(await kafka.hasTopic(topic))) return 'does not exist';
  return kafka
    .publish(
      topic,
      records.map(([{ event }, value]) => ({ key: event.id, value, headers: {} })),
    )
    .then(
      () => undefined,
      (error: unknown) => (isRefusedByKafka(error) ? `refuses it: ${rootCause(error).message}` : Promise.reject(error)),
    );
}

export function topicSink({ name: topic, values }: NonNullable<SinkSpec['topic']>, place: Place): Operate {
  const make = recordsOf(place, values);
  return async (all, run, commit) => {
    const records = await make(all, run);
    if (commit && records.length > 0) {
      const problem = await publish({ ...run.platform, db: commit.db }, place.tenantId, topic, records);
      for (const [passing] of problem ? records.splice(0) : [])
        run.fail(place.name, passing, `the topic ${topic} ${problem}`);
    }
    return records.map(([passing]) => passing);
  };
}

export function webhookSink({ url, values }: NonNullable<SinkSpec['webhook']>, place: Place): Operate {
  const make = recordsOf(place, values);
  return async (all, run, commit) => {
    const records = await make(all, run);
    const head = JSON.stringify({
      type: 'trigger',
      timestamp: new Date(),
      trigger: place.trigger.name,
      operator: place.name,
    }).slice(0, -1);
    const bodies: string[] = [];
    for (let at = 0; at < records.length; at += PER_DELIVERY)
      bodies.push(`${head},"events":[${records.slice(at, at + PER_DELIVERY).map(([, json]) => json)}]}`);
    await commit?.db.execute(
      sql`insert into deliveries (tenant_id, way, target, body) select ${place.tenantId}, 'sink', ${url}, unnest(${sql.param(bodies)}::text[])`,
    );
    return records.map(([passing]) => passing);
  };
}
