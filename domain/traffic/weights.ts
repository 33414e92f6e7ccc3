import type { Route } from '../../schema/db/tasks.ts';

/** Returns a function that gives each next batch to the provider that is furthest behind its weight. */
export function dealer(routes: Route[]): (rows: number) => string {
  const dealt = routes.map((route) => ({ ...route, rows: 0 }));
  return (rows) => {
    const lag = ({ rows: had, weight }: (typeof dealt)[number]): number => (had + rows / 2) / weight;
    const next = dealt.reduce((best, other) => (lag(other) < lag(best) ? other : best));
    next.rows += rows;
    return next.providerId;
  };
}

/** For batches that come one by one, from any process. */
export function drawProvider(routes: Route[]): string {
  let left = Math.random() * routes.reduce((sum, { weight }) => sum + weight, 0);
  for (const { providerId, weight } of routes) {
    left -= weight;
    if (left < 0) return providerId;
  }
  return (routes[0] as Route).providerId;
}
