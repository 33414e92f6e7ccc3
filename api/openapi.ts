import type { RouteConfig } from '@hono/zod-openapi';
import { z } from 'zod';
import { hasJsonBody, type Operation, pathFields } from '../schema/operations/operation.ts';
import { refusalStatus } from '../schema/operations/refusal.ts';

const failure = z.object({
  error: z.object({ code: z.enum([...Object.keys(refusalStatus), 'internal']), message: z.string() }),
});

export function describeRoute(id: string, operation: Operation): RouteConfig {
  const open = operation.role === 'anyone';
  const inPath = pathFields(operation);
  const fields = Object.entries(operation.input.shape);
  const params = z.object(Object.fromEntries(fields.filter(([name]) => inPath.includes(name))));
  const others = fields.filter(([name]) => !inPath.includes(name));
  const rest = z.strictObject(Object.fromEntries(others));

  const request: RouteConfig['request'] = { params };
  if (!hasJsonBody(operation)) request.query = rest;
  else if (others.length > 0) request.body = { required: true, content: { 'application/json': { schema: rest } } };
  if (operation.upload) request.body = { required: true, content: { [operation.upload]: { schema: z.string() } } };

  return {
    operationId: id,
    method: operation.method,
    path: `/v1${operation.path}`,
    summary: operation.summary,
    description: open ? 'Needs no token.' : `Needs the role ${operation.role}.`,
    'x-role': operation.role,
    tags: [id.split('.')[0] as string],
    security: open ? [] : [{ token: [] }],
    request,
    responses: {
      200: {
        description: 'Done',
        content: { [operation.download ?? 'application/json']: { schema: operation.output } },
      },
      default: { description: 'Refused or failed', content: { 'application/json': { schema: failure } } },
    },
  };
}
