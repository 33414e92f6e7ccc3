import { z } from 'zod';
import { duration } from '../../duration.ts';
import { approvalKinds } from '../../words.ts';
import { name } from '../operation.ts';
import { oneLine, url } from './fields.ts';
import { amount } from './money.ts';

const group = z.strictObject({
  name,
  step: z.int().min(1).max(100).default(1),
  approvers: z.array(oneLine(100)).min(1).max(50).optional(),
  needs: z.enum(['any', 'all']).default('any'),
  webhook: url.optional(),
});

export const approvalPolicy = z.strictObject({
  name: z.enum(approvalKinds, `must be the kind of change: ${approvalKinds.join(', ')}`),
  groups: z.array(group).min(1).max(20).optional(),
  confirm: z.boolean().optional(),
  remindEvery: duration.optional(),
  deadline: duration.optional(),
  webhook: url.optional(),
  always: z.boolean().optional(),
  above: z
    .strictObject({
      times: z.number().min(1).max(1_000_000).optional(),
      moreRows: z.int().min(0).optional(),
      moreCost: amount.optional(),
    })
    .optional(),
});
