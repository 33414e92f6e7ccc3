import type { Command } from 'commander';
import { operations } from '../schema/operations/index.ts';
import { connect } from './connection.ts';
import { describe, print } from './output.ts';
import { addCommand, addOptions } from './plain-commands.ts';

export function addExplain(program: Command): void {
  const operation = operations['messages.explain'];
  const command = addCommand(program, 'explain')
    .description(operation.summary)
    .argument('<address>', operation.input.shape.address.description);
  addOptions(command, { ...operation, command: { name: 'explain', arguments: ['address'] } });
  command.action(async (address: string, options) => {
    const explanation = await connect()('messages.explain', { address, ...options });
    const messages = explanation.messages.map(
      ({ at, rule, address, state, reason, detail, node, template, id, content, history }) => ({
        ...{ at, rule, address, state, reason, detail, node, template, id },
        subject: content?.subject,
        text: content?.text,
        history,
      }),
    );
    print(command, explanation, () =>
      describe({ ...explanation, messages: messages.length > 0 ? messages : 'none has an outcome yet' }),
    );
  });
}
