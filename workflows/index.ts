export { approval } from './approval.ts';
export { audience } from './audience.ts';
export { plan } from './plan.ts';
export { retention } from './retention.ts';
export { rule } from './rule.ts';
export { shard } from './shard.ts';
export { sweep } from './sweep.ts';
export { task } from './task.ts';
