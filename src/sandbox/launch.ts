import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { KrangError } from '../base/errors.js';
import { killSessions, recordSession } from './processes.js';
import { searchPath } from './programs.js';

// The program starts only once its pid is on record. If we die before that, the pipe closes and it never does.
const GATE = 'read -r go && exec "$@" </dev/null';

export interface Launch {
  name: string;
  command: string[];
  env?: NodeJS.ProcessEnv;
}

/** Starts a program that outlives this process, where `down` can find it. */
export async function launch(dir: string, { name, command, env }: Launch): Promise<ChildProcess> {
  const log = openSync(logOf(dir, name), 'a');
  const child = spawn('/bin/sh', ['-c', GATE, name, ...command], {
    cwd: dir,
    detached: true,
    env: { ...process.env, PATH: searchPath(), ...env },
    stdio: ['pipe', log, log],
  });
  closeSync(log);
  await once(child, 'spawn');
  try {
    recordSession(dir, name, child.pid!);
    child.stdin!.write('\n');
  } finally {
    // A child that was killed at the gate is reported by whoever waits for it.
    child.stdin!.on('error', () => {}).end();
  }
  return child;
}

/** Runs a step of the set-up to its end. Steps that run at the same time need different names. */
export async function runStep(dir: string, step: Launch): Promise<void> {
  const [status] = (await once(await launch(dir, step), 'exit')) as [number | null];
  await killSessions(dir, step.name);
  if (status !== 0) throw new KrangError('SANDBOX', `the step ${step.name} failed; see ${logOf(dir, step.name)}`);
}

export function logOf(dir: string, name: string): string {
  return join(dir, 'logs', `${name}.log`);
}
