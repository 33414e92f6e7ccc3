import { findAccount } from '../domain/providers/accounts.ts';
import { collectNow, listSources } from '../domain/receipts/collecting.ts';
import { addConversions } from '../domain/receipts/conversions.ts';
import { takeFile } from '../domain/receipts/files.ts';
import { listFindings, reconcileNow } from '../domain/reconciliation/findings.ts';
import { noteSighting } from '../domain/reconciliation/sentinels.ts';
import { showExperiment } from '../domain/reports/experiments.ts';
import { explain } from '../domain/reports/explain.ts';
import { exportFunnels, readFunnels, readReasons } from '../domain/reports/funnels.ts';
import type { receiptOperations } from '../schema/operations/receipts.ts';
import type { reportOperations } from '../schema/operations/reports.ts';
import type { Handlers } from './handlers.ts';

export const reportHandlers: Handlers<keyof typeof receiptOperations | keyof typeof reportOperations> = {
  'receipts.upload': async (call, { provider, ...options }, upload) =>
    takeFile(call, (await findAccount(call.db, provider)).id, upload, options),
  'receipts.collect': collectNow,
  'receipts.sources': listSources,
  'conversions.add': addConversions,
  'reconciliation.run': reconcileNow,
  'reconciliation.findings': listFindings,
  'sentinels.seen': noteSighting,

  'reports.funnel': ({ reports, member }, input) => readFunnels(reports, { ...input, tenantId: member.tenantId }),
  'reports.reasons': ({ reports, member }, input) => readReasons(reports, { ...input, tenantId: member.tenantId }),
  'reports.tenants': ({ reports }, input) => readFunnels(reports, { ...input, by: 'tenant' }),
  'reports.export': exportFunnels,
  'reports.experiment': showExperiment,
  'messages.explain': explain,
};
