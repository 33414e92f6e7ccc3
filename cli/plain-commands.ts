import { pipeline } from 'node:stream/promises';
import { type Command, Option } from 'commander';
import { z } from 'zod';
import { type Applied, applied } from '../schema/operations/configuration.ts';
import { type OperationId, operations } from '../schema/operations/index.ts';
import { flag, kebabCase, type Operation, pathFields } from '../schema/operations/operation.ts';
import { describeApplied } from './apply.ts';
import { connect } from './connection.ts';
import { describe, print, table } from './output.ts';

/** Adds a command such as `tasks watch`, and its noun's group if that is new. */
export function addCommand(program: Command, name: string): Command {
  const [noun, verb] = name.split(' ') as [string, string?];
  if (!verb) return program.command(noun);
  const group = program.commands.find((command) => command.name() === noun) ?? program.command(noun);
  const command = group.command(verb);
  group.description(group.commands.map((sibling) => sibling.name()).join(', '));
  return command;
}

function inner(schema: z.ZodType): z.ZodType {
  return schema instanceof z.ZodOptional ? (schema.unwrap() as z.ZodType) : schema;
}

function placeholder(field: string, schema: z.ZodType, { command }: Operation): string {
  return inner(schema) instanceof z.ZodArray && !command?.structured?.includes(field) ? `${field}...` : field;
}

function positionalFields(operation: Operation): string[] {
  return [...pathFields(operation), ...(operation.command?.arguments ?? [])];
}

export function addOptions(command: Command, operation: Operation): void {
  for (const [field, schema] of Object.entries<z.ZodType>(operation.input.shape)) {
    if (positionalFields(operation).includes(field)) continue;
    const value = placeholder(field, schema, operation).replace(
      field,
      operation.command?.structured?.includes(field) ? 'yaml' : 'value',
    );
    const option = new Option(
      `--${kebabCase(field)}${inner(schema) instanceof z.ZodBoolean || inner(schema) === flag ? '' : ` <${value}>`}`,
      schema.description ?? inner(schema).description,
    );
    command.addOption(option.makeOptionMandatory(!schema.safeParse(undefined).success));
  }
}

/** Without `end: false`, a failure would be taken for one of the output, and end the command without a word. */
async function printDownload(content: AsyncIterable<Uint8Array>): Promise<void> {
  await pipeline(content, process.stdout, { end: false }).catch(({ message }: Error) => {
    throw new Error(`The download broke off, so what was printed is not all of it: ${message}`);
  });
}

export function addPlainCommands(program: Command): void {
  for (const [id, operation] of Object.entries<Operation>(operations)) {
    if (!operation.command) continue;
    const { name, columns, structured = [], failsUnless } = operation.command;
    const command = addCommand(program, name).description(operation.summary);
    for (const field of positionalFields(operation)) {
      const schema: z.ZodType = operation.input.shape[field];
      const shown = placeholder(field, schema, operation);
      command.argument(schema instanceof z.ZodOptional ? `[${shown}]` : `<${shown}>`, schema.description);
    }
    addOptions(command, operation);

    command.action(async () => {
      const given = command.registeredArguments.map((argument, index) => [
        argument.name(),
        command.processedArgs[index],
      ]);
      const input = { ...command.opts(), ...Object.fromEntries(given) };
      for (const field of structured.filter((one) => input[one] !== undefined)) {
        input[field] = await (await import('./documents.ts')).readStructured(field, input[field]);
      }
      const result = (await connect()(id as OperationId, input)) as object;
      if (Symbol.asyncIterator in result) return printDownload(result as AsyncIterable<Uint8Array>);
      if (failsUnless && !(result as Record<string, unknown>)[failsUnless]) process.exitCode = 1;
      print(command, result, () => {
        if (operation.output === applied) return describeApplied(result as Applied);
        return Array.isArray(result) || columns ? table([result].flat(), columns) : describe(result);
      });
    });
  }
}
