/** Claims that follow each other in one batch carry its outcomes too, and so save commits. */
const STAY_MS = 100;
/** Direct messages go first until their share is so many claims ahead, which is about a second. */
const DIRECT_LEAD = 16;

export interface Queued {
  share: string;
  /** Of its share, beside the others. */
  weight: number;
  taskId: string;
  direct: boolean;
}

interface Share<Load> {
  /** Rows that it has had for its weight, on a scale that all shares have in common. */
  served: number;
  /** By task. The task at the front is next. */
  tasks: Map<string, Load[]>;
}

/** Whose rows are claimed next in one process: the share that has had least, and in it direct messages, or else its tasks in turn. */
export class Queue<Load extends Queued> {
  /** Also idle ones that are ahead, so that pausing between two batches doesn't clear the account. */
  readonly #shares = new Map<string, Share<Load>>();
  #leastServed = 0;
  #claimSize = 1;
  #current?: { load: Load; since: number };
  #heads?: Load[];

  add(load: Load): void {
    const share = this.#shares.get(load.share) ?? { served: 0, tasks: new Map<string, Load[]>() };
    this.#shares.set(load.share, share);
    share.served = Math.max(share.served, this.#leastServed);
    share.tasks.set(load.taskId, [...(share.tasks.get(load.taskId) ?? []), load]);
    this.#heads = undefined;
  }

  /** The next load of each share, the most deserving first. */
  heads(): Load[] {
    this.#heads ??= this.#order();
    return this.#heads;
  }

  countLike({ share, taskId }: Queued): number {
    return this.#shares.get(share)?.tasks.get(taskId)?.length ?? 0;
  }

  /** Sends the load's task to the back. */
  served(load: Load, rows: number, now: number): void {
    const share = this.#shares.get(load.share);
    const loads = share?.tasks.get(load.taskId);
    if (!share || !loads) return;
    share.served += rows / load.weight;
    share.tasks.delete(load.taskId);
    share.tasks.set(load.taskId, loads);
    if (!load.direct) this.#claimSize += (rows - this.#claimSize) / 4;
    if (!load.direct && this.#current?.load !== load) this.#current = { load, since: now };
    if (this.#current && now - this.#current.since >= STAY_MS) this.#current = undefined;
    this.#heads = undefined;
  }

  remove(load: Load): void {
    const tasks = this.#shares.get(load.share)?.tasks;
    const others = tasks?.get(load.taskId)?.filter((other) => other !== load) ?? [];
    if (others.length > 0) tasks?.set(load.taskId, others);
    else tasks?.delete(load.taskId);
    if (this.#current?.load === load) this.#current = undefined;
    this.#heads = undefined;
  }

  #order(): Load[] {
    const current = this.#current?.load;
    const heads: { load: Load; place: number }[] = [];
    for (const [name, { tasks, served }] of this.#shares) {
      const fronts = [...tasks.values()].map((loads) => loads[0] as Load);
      const load = fronts.find(({ direct }) => direct) ?? fronts.find((front) => front === current) ?? fronts[0];
      if (load) heads.push({ load, place: served - (load.direct ? (DIRECT_LEAD * this.#claimSize) / load.weight : 0) });
      else if (served <= this.#leastServed) this.#shares.delete(name);
    }
    const loads = heads.sort((a, b) => a.place - b.place).map(({ load }) => load);
    this.#leastServed = Math.max(this.#leastServed, heads[0]?.place ?? 0);
    return current && loads.includes(current) && !loads[0]?.direct
      ? [current, ...loads.filter((load) => load !== current)]
      : loads;
  }
}
