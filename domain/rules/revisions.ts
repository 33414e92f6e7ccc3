import { isDeepStrictEqual } from 'node:util';
import type { Change, Configuration } from '../../schema/operations/configuration.ts';
import type { Call } from '../access/call.ts';
import type { Requests } from '../approvals/changes.ts';
import { hasLapsed, lastApprovalOf, withdrawApprovals } from '../approvals/requests.ts';
import { addVersion, deleteDefinition, latestVersions } from '../configuration/definitions.ts';
import { about } from '../configuration/place.ts';
import { isDirect, refuseIfDirect, ruleOfScene } from '../direct/scenes.ts';
import { replacePlans } from '../plans/plans.ts';
import type { Policy } from '../policy/policy.ts';
import { RuleChecker } from './checks.ts';
import { withLibrary } from './loading.ts';
import { type Catalogue, pin } from './pins.ts';
import { lockRule } from './rules.ts';
import { deleteSchedule } from './schedules.ts';
import { ruleWarnings, type Surveyed } from './warnings.ts';

/**
 * Gives a new version, and asks its approval, to each rule that was edited or that names
 * something edited. The approved version runs on until then.
 */
export async function reviseRules(
  call: Call,
  { rules, scenes }: Configuration,
  catalogue: Catalogue,
  policy: Policy,
  requests: Requests,
): Promise<Change[]> {
  const checker = new RuleChecker(call, policy);
  const surveyed: Surveyed = new Map();
  const present = await latestVersions(call.db, call.member.tenantId, 'rules');
  for (const rule of rules ?? []) await about('rules', rule.name, () => refuseIfDirect(rule));
  const edited = [...(rules ?? []), ...(scenes ?? []).flatMap((scene) => ruleOfScene(scene) ?? [])];
  const sending = await latestVersions(call.db, call.member.tenantId, 'scenes');
  const changes: Change[] = [];
  for (const [name, { spec, definitionId, version }] of present) {
    if (!isDirect(spec) || sending.get(spec.scene as string)?.spec.send) continue;
    await deleteRule(call, definitionId);
    present.delete(name);
    changes.push({ kind: 'rule', name, action: 'delete', version });
  }
  const specs = [...[...present.values()].map(({ spec }) => spec), ...edited];

  for (const [name, spec] of new Map(specs.map((rule) => [rule.name, rule]))) {
    await about('rules', name, async () => {
      const before = present.get(name);
      const pins = pin(spec, catalogue);
      const same = before && isDeepStrictEqual([before.spec, before.pins], [spec, pins]);
      if (same && !(edited.includes(spec) && hasLapsed(await lastApprovalOf(call.db, before.id)))) return;

      const rule = withLibrary(await addVersion(call.db, call.member, 'rules', spec, pins), catalogue.library);
      await checker.check(rule);
      changes.push({ kind: 'rule', name, action: before ? 'update' : 'create', version: rule.version });
      await requests.forRule(rule, await ruleWarnings(call, rule, surveyed));
    });
  }
  return changes;
}

/** Plans that have begun sending run on; the others are stopped. */
export async function deleteRule(call: Call, ruleId: string): Promise<void> {
  const { ref } = await lockRule(call.db, ruleId);
  await withdrawApprovals(call, call.member.tenantId, 'rule', ref.rule, 'the rule was deleted');
  await deleteDefinition(call.db, ruleId, { approvedVersion: null });
  await replacePlans(call, ref, 'the rule was deleted', { byHandToo: true });
  call.afterCommit(() => deleteSchedule(call, ref));
}
