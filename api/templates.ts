import { apply, deleteEntry, getEntry } from '../domain/configuration/apply.ts';
import { previewTemplate } from '../domain/rehearsals/preview.ts';
import { sendTest } from '../domain/rehearsals/test-sends.ts';
import { diffVersions, listVersions, templateAt } from '../domain/templates/history.ts';
import type { templateOperations } from '../schema/operations/templates.ts';
import type { Handlers } from './handlers.ts';

export const templateHandlers: Handlers<keyof typeof templateOperations> = {
  'templates.versions': (call, { name }) => listVersions(call, name),
  'templates.diff': diffVersions,
  async 'templates.publish'(call, { name }) {
    const { draft: _, ...spec } = (await templateAt(call, name, (await getEntry(call, 'templates', name)).version))
      .spec;
    return apply(call, { templates: [spec] });
  },
  'templates.archive': (call, { name }) => deleteEntry(call, 'templates', name),
  'templates.rollback': async (call, { name, to }) =>
    apply(call, { templates: [(await templateAt(call, name, to)).spec] }),
  'templates.preview': previewTemplate,
  'templates.test': sendTest,
};
