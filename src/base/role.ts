import { messageOf } from './errors.js';
import type { Log } from './log.js';
import type { Settings } from './settings.js';

export interface RoleContext {
  settings: Settings;
  log: Log;
  stop: AbortSignal;
}

/** What the agent starts. `runOnce` returns whether it changed anything, so that roles can take turns until none does. */
export interface Role {
  run(onReady: () => void): Promise<void>;
  runOnce(): Promise<boolean>;
  close(): Promise<void>;
}

/** Logs a repeating failure once, and again only when it changes or has cleared in between. */
export class FailureLog {
  readonly #last = new Map<string, string>();

  constructor(readonly log: Log) {}

  get isClear(): boolean {
    return this.#last.size === 0;
  }

  forget(...subjects: string[]): void {
    for (const subject of subjects) this.#last.delete(subject);
  }

  /** Returns nothing if `work` failed. */
  async attempt<Result>(subject: string, work: () => Promise<Result>): Promise<Result | undefined> {
    try {
      const result = await work();
      this.#last.delete(subject);
      return result;
    } catch (error) {
      if (this.#last.get(subject) !== messageOf(error)) this.log.error(`${subject}: ${messageOf(error)}`);
      this.#last.set(subject, messageOf(error));
      return undefined;
    }
  }
}
