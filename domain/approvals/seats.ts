// Whose turn it is. It is worked out from the members as they are now, so one who leaves holds nothing up.
import type { Group, Seat } from '../../schema/db/approvals.ts';
import type { Role } from '../../schema/words.ts';

export interface Person {
  id: string;
  name: string;
  role: Role;
}

export interface Asked {
  groups: Group[];
  /** By id. */
  authors: string[];
}

export interface OpenSeat<Who> {
  group: Group;
  seat: Seat;
  eligible: Who[];
}

export function isDone({ needs, seats }: Group): boolean {
  return seats[needs === 'all' ? 'every' : 'some'](({ approvedBy }) => approvedBy);
}

/** The groups of the first step that isn't done. */
export function openGroups(groups: Group[]): Group[] {
  const left = groups.filter((group) => !isDone(group));
  return left.filter(({ step }) => left.every((other) => step <= other.step));
}

/** Nobody approves their own change, unless nobody else is there. */
export function deciders<Who extends Person>({ authors }: Pick<Asked, 'authors'>, members: Who[]): Who[] {
  return members.filter(
    ({ id, role }) => (role === 'approver' || role === 'admin') && (members.length === 1 || !authors.includes(id)),
  );
}

export function openSeats<Who extends Person>(asked: Asked, members: Who[]): OpenSeat<Who>[] {
  const able = deciders(asked, members);
  const alone = members.length === 1;
  const hasApproved = (name: string, groups: Group[]): boolean =>
    !alone && groups.some(({ seats }) => seats.some(({ approvedBy }) => approvedBy === name));

  return openGroups(asked.groups).flatMap((group) => {
    const seated = able.filter(({ name }) => group.seats.some(({ member }) => member === name));
    const standIns = able.filter(
      (one) => one.role === 'admin' && !seated.includes(one) && !hasApproved(one.name, [group]),
    );
    return group.seats
      .filter(({ approvedBy }) => !approvedBy)
      .map((seat) => {
        // Two groups of "any approver" mean two people.
        if (!seat.member) return { group, seat, eligible: able.filter(({ name }) => !hasApproved(name, asked.groups)) };
        const own = seated.filter(({ name }) => name === seat.member);
        const isVacant = own.length === 0 && (group.needs === 'all' || seated.length === 0);
        return { group, seat, eligible: isVacant ? standIns : own };
      });
  });
}

/** Fills, in place, each open seat that has the member's name, or else one that they may take. Returns those. */
export function takeSeats(asked: Asked, members: Person[], name: string): OpenSeat<Person>[] {
  const open = openSeats(asked, members).filter(({ eligible }) => eligible.some((one) => one.name === name));
  const own = open.filter(({ seat }) => seat.member === name);
  const taken = own.length > 0 ? own : open.slice(0, 1);
  for (const { seat } of taken) seat.approvedBy = name;
  return taken;
}

/** Moves, in place, one member's seats to another, but not in a group where that one has a say already. Returns those groups. */
export function moveSeats(groups: Group[], from: string, to: string): Group[] {
  return groups.filter((group) => {
    const seat = group.seats.find(({ member, approvedBy }) => member === from && !approvedBy);
    if (!seat || isDone(group) || group.seats.some(({ member, approvedBy }) => to === member || to === approvedBy))
      return false;
    seat.member = to;
    return true;
  });
}
