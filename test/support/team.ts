import { asMember, csvOf, phones } from './fanfare.ts';
import { until } from './processes.ts';
import { startGateway } from './vendors.ts';

/** A tenant whose operator writes the rules, and a member of each of these names and roles. */
export async function startTeam(fanfare, roles, rows = 2) {
  const [tenant, gateway] = [await fanfare.tenant(), await startGateway()];
  const team = { tenant, gateway, options: { csv: csvOf('phone', phones(rows)), provider: { url: gateway.url } } };
  for (const [name, role] of Object.entries(roles)) {
    const { token } = await tenant.api('members.add', { name, role, email: `${name}@${tenant.name}.example.com` });
    team[name] = asMember(fanfare.env, tenant.name, token);
  }
  return team;
}

export function noticeTo(member, subject) {
  const find = async () => (await member.api('notices.list', {})).find((notice) => notice.subject.match(subject));
  return until(`there is a notice about ${subject}`, find, 60_000, 150);
}

export function firstTask(member, rule = 'sale') {
  return until('the rule has a task', async () => (await member.api('tasks.list', { rule })).at(-1), 60_000, 150);
}
