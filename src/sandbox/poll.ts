import { setTimeout } from 'node:timers/promises';

/** Resolves to whether `isDone` came true within `limit` milliseconds. */
export async function poll(isDone: () => boolean | Promise<boolean>, limit: number, pause = 50): Promise<boolean> {
  const deadline = performance.now() + limit;
  while (!(await isDone())) {
    if (performance.now() > deadline) return false;
    await setTimeout(pause);
  }
  return true;
}
