export interface Queued {
  share: string;
  taskId: string;
  direct: boolean;
}

interface Share<Load> {
  /** Rows that it has had, on a scale that all shares have in common. */
  served: number;
  /** By task. The task at the front is next. */
  tasks: Map<string, Load[]>;
}

/** Whose rows are claimed next in one process: the share that has had least, and in it direct messages, or else its tasks in turn. */
export class Queue<Load extends Queued> {
  readonly #shares = new Map<string, Share<Load>>();
  #lastServed = 0;

  add(load: Load): void {
    const share = this.#shares.get(load.share) ?? { served: this.#lastServed, tasks: new Map<string, Load[]>() };
    this.#shares.set(load.share, share);
    share.tasks.set(load.taskId, [...(share.tasks.get(load.taskId) ?? []), load]);
  }

  /** The next load of each share, the most deserving first. */
  heads(): Load[] {
    return [...this.#shares.values()]
      .sort((a, b) => a.served - b.served)
      .map(({ tasks }) => {
        const fronts = [...tasks.values()].map((loads) => loads[0] as Load);
        return fronts.find(({ direct }) => direct) ?? (fronts[0] as Load);
      });
  }

  /** Sends the load's task to the back. */
  served({ share: name, taskId }: Load, rows: number): void {
    const share = this.#shares.get(name);
    const loads = share?.tasks.get(taskId);
    if (!share || !loads) return;
    this.#lastServed = share.served;
    share.served += rows;
    share.tasks.delete(taskId);
    share.tasks.set(taskId, loads);
  }

  remove(load: Load): void {
    const tasks = this.#shares.get(load.share)?.tasks;
    const others = tasks?.get(load.taskId)?.filter((other) => other !== load) ?? [];
    if (others.length > 0) tasks?.set(load.taskId, others);
    else tasks?.delete(load.taskId);
    if (tasks?.size === 0) this.#shares.delete(load.share);
  }
}
