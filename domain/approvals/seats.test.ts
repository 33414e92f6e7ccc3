import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { groupsOf } from './policies.ts';
import { isDone, takeSeats } from './seats.ts';

const NAMES = ['a', 'b', 'c', 'd', 'e'];
const name = fc.constantFrom(...NAMES);
const group = fc.record({
  name: fc.constant('group'),
  step: fc.integer({ min: 1, max: 3 }),
  needs: fc.constantFrom('any', 'all'),
  approvers: fc.option(fc.uniqueArray(name, { minLength: 1 }), { nil: undefined }),
});
const roles = fc.array(fc.constantFrom('editor', 'approver', 'approver', 'admin'), { minLength: 5, maxLength: 5 });

test('whoever tries in whatever order, steps keep their order, and no author or second vote counts', async () => {
  let finished = 0;
  const property = fc.property(
    fc.array(group, { minLength: 1, maxLength: 4 }),
    roles,
    name,
    fc.array(name, { minLength: 30, maxLength: 30 }),
    (policy, given, author, tries) => {
      const members = NAMES.map((one, at) => ({ id: one, name: one, role: given[at] }));
      const groups = groupsOf({ groups: policy }, [author]);
      for (const who of tries) {
        const { role } = members.find(({ id }) => id === who);
        for (const { group: own, seat } of takeSeats({ groups, authors: [author] }, members, who)) {
          expect([who === author, role === 'editor']).toEqual([false, false]);
          expect(groups.filter(({ step }) => step < own.step).every(isDone)).toBe(true);
          const holder = members.find(({ id }) => id === seat.member);
          if (holder && holder.id !== who)
            expect([role, holder.id === author || holder.role === 'editor']).toEqual(['admin', true]);
        }
      }
      const votes = (seats) => seats.flatMap(({ approvedBy }) => approvedBy ?? []);
      const unnamed = groups.flatMap(({ seats }) => seats).filter(({ member }) => !member);
      for (const seats of [...groups.map((one) => one.seats), unnamed])
        expect(new Set(votes(seats)).size).toBe(votes(seats).length);
      if (groups.every(isDone)) finished++;
    },
  );
  await fc.assert(property, { seed: 2027, numRuns: 500 });
  expect(finished).toBeGreaterThan(200);
});
