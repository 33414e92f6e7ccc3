import { pipeline } from 'node:stream/promises';
import { type Command, Option } from 'commander';
import { z } from 'zod';
import { type OperationId, operations } from '../schema/operations/index.ts';
import { type Operation, pathFields } from '../schema/operations/operation.ts';
import { connect } from './connection.ts';
import { describe, print, table } from './output.ts';

/** Adds a command such as `tasks watch`, and its noun's group if that is new. */
export function addCommand(program: Command, name: string): Command {
  const [noun, verb] = name.split(' ') as [string, string];
  const group = program.commands.find((command) => command.name() === noun) ?? program.command(noun);
  const command = group.command(verb);
  group.description(group.commands.map((sibling) => sibling.name()).join(', '));
  return command;
}

export function addPlainCommands(program: Command): void {
  for (const [id, operation] of Object.entries<Operation>(operations)) {
    if (!operation.command) continue;
    const { name, columns, arguments: extra = [] } = operation.command;
    const positional = [...pathFields(operation), ...extra];
    const command = addCommand(program, name).description(operation.summary);

    for (const [field, schema] of Object.entries<z.ZodType>(operation.input.shape)) {
      if (positional.includes(field)) {
        command.argument(schema instanceof z.ZodArray ? `<${field}...>` : `<${field}>`);
      } else {
        const flag = field.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
        const description =
          schema.description ?? (schema instanceof z.ZodOptional ? (schema.unwrap() as z.ZodType).description : '');
        command.addOption(
          new Option(`--${flag} <value>`, description).makeOptionMandatory(!schema.safeParse(undefined).success),
        );
      }
    }

    command.action(async () => {
      const given = command.registeredArguments.map((argument, index) => [
        argument.name(),
        command.processedArgs[index],
      ]);
      const result = (await connect()(id as OperationId, {
        ...command.opts(),
        ...Object.fromEntries(given),
      })) as object;
      if (Symbol.asyncIterator in result) return pipeline(result as AsyncIterable<Uint8Array>, process.stdout);
      print(command, result, () =>
        Array.isArray(result) || columns ? table([result].flat(), columns) : describe(result),
      );
    });
  }
}
