/** Resolves on SIGTERM or SIGINT, or when the process that started this one is gone. */
export function whenAskedToStop(): Promise<void> {
  return new Promise((resolve) => {
    for (const event of ['SIGTERM', 'SIGINT', 'disconnect']) process.on(event, () => resolve());
    if (process.send && !process.connected) resolve();
  });
}
