import { and, eq } from 'drizzle-orm';
import { type Db, one } from '../../infra/clients/postgres.ts';
import { tenants } from '../../schema/db/access.ts';
import { definitions, versions } from '../../schema/db/configuration.ts';
import type { RuleRef } from '../../schema/temporal/workflows.ts';
import type { Version } from '../configuration/definitions.ts';

export const ruleRefFields = { tenant: tenants.name, rule: definitions.name, ruleId: definitions.id };

export interface ApprovedRule extends Version<'rules'> {
  approvedAt: Date;
  coveredUntil: Date | null;
}

/** Holds a rule until the transaction ends, so that its plans and its approved version change together. */
export async function lockRule(tx: Db, ruleId: string): Promise<{ ref: RuleRef; approved?: ApprovedRule }> {
  const { ref, approvedVersion, approvedAt, coveredUntil } = await one(
    tx
      .select({
        ref: ruleRefFields,
        approvedVersion: definitions.approvedVersion,
        approvedAt: definitions.approvedAt,
        coveredUntil: definitions.coveredUntil,
      })
      .from(definitions)
      .innerJoin(tenants, eq(tenants.id, definitions.tenantId))
      .where(eq(definitions.id, ruleId))
      .for('no key update', { of: definitions }),
  );
  if (approvedVersion === null) return { ref };
  const version = await one(
    tx
      .select()
      .from(versions)
      .where(and(eq(versions.definitionId, ruleId), eq(versions.version, approvedVersion))),
  );
  return { ref, approved: { ...version, approvedAt, coveredUntil } as ApprovedRule };
}
