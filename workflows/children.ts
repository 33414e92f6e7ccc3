/** The sweep may have started the same workflow a moment before, which is as good. */
export function unlessRunning(error: Error): void {
  if (error.name !== 'WorkflowExecutionAlreadyStartedError') throw error;
}
