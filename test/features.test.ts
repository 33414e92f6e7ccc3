// These need no settings of their own and each test has its tenant, so they share one `fanfare serve`.
import './features/cli.ts';
import './features/rules.ts';
import './features/api.ts';
import './features/access.ts';
import './features/approvals.ts';
import './features/plan-approvals.ts';
import './features/money.ts';
import './features/brakes.ts';
import './features/schedules.ts';
import './features/contacts.ts';
import './features/audiences.ts';
import './features/content.ts';
import './features/nodes.ts';
import './features/sending.ts';
import './features/direct.ts';
import './features/routing.ts';
