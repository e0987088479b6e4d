import { readFileSync } from 'node:fs';
import { execa, type ResultPromise } from 'execa';
import { KrangError } from '../base/errors.js';
import { pause, type Throttle } from '../base/pace.js';
import type { Method } from '../volume/receipts.js';

export interface ShredRun {
  method: Method;
  throttle?: Throttle;
  stop: AbortSignal;
}

const FIRST_INHERITED_FD = 3;
const LOW_PRIORITY = ['ionice', '--class', 'best-effort', '--classdata', '7'];
// A paused process that outlived a killed agent would keep its files open for ever.
const DIE_WITH_AGENT = ['setpriv', '--pdeathsig', 'KILL'];
const RUN_BETWEEN_PAUSES_MS = 10;

/** The first line of `shred --version`, for the receipts. */
export async function shredVersion(): Promise<string> {
  const result = await execa('shred', ['--version'], { reject: false, timeout: 30_000 });
  if (result.failed) throw new KrangError('VOLUME', `cannot run shred (${result.shortMessage}); install GNU coreutils`);
  return result.stdout.split('\n')[0] || 'shred (unknown version)';
}

/**
 * `shred` inherits the descriptors that were checked and is given no path, so nothing can be swapped in under a name.
 * Its success proves nothing: the caller reads back.
 */
export async function runShred(
  files: { fd: number; size: number }[],
  { method, throttle, stop }: ShredRun,
): Promise<void> {
  const zeroPass = method.verification === 'full' ? ['--zero'] : [];
  const shred = ['shred', '--exact', `--iterations=${method.passes}`, ...zeroPass];
  const [program = '', ...args] = [...(throttle ? DIE_WITH_AGENT : []), ...LOW_PRIORITY, ...shred];
  await throttle?.take(0, stop);
  const running = execa(program, [...args, ...files.map((_, index) => `/proc/self/fd/${FIRST_INHERITED_FD + index}`)], {
    // The types of execa stop at descriptor 9.
    stdio: ['ignore', 'ignore', 'pipe', ...(files.map(({ fd }) => fd) as 3[])],
    cancelSignal: stop,
    killSignal: 'SIGKILL',
    reject: false,
  });
  const bytes = (method.passes + zeroPass.length) * files.reduce((sum, { size }) => sum + size, 0);
  if (throttle) await holdBack(running, bytes, throttle, stop);
  const result = await running;
  if (!result.failed) return;
  const why = String(result.stderr).split('\n')[0] || result.signal || result.code || `exit status ${result.exitCode}`;
  throw new KrangError('VOLUME', `shred failed (${why.replace(/\/proc\/self\/fd\/\d+: /, '')})`);
}

/** `shred` has no rate limit, and one block is many seconds' worth of a cap. So it is paused whenever it is ahead. */
async function holdBack(running: ResultPromise, bytes: number, throttle: Throttle, stop: AbortSignal): Promise<void> {
  const ended = running.then(() => true);
  let charged = 0;
  while (!(await Promise.race([ended, pause(RUN_BETWEEN_PAUSES_MS)]))) {
    running.kill('SIGSTOP');
    const written = Math.max(charged, bytesWrittenBy(running.pid));
    await throttle.pay(written - charged, stop);
    charged = written;
    running.kill('SIGCONT');
  }
  await throttle.pay(Math.max(0, bytes - charged), stop);
}

function bytesWrittenBy(pid: number | undefined): number {
  try {
    return Number(/^wchar: (\d+)$/m.exec(readFileSync(`/proc/${pid}/io`, 'utf8'))?.[1] ?? 0);
  } catch {
    // It has just ended, and what is left is charged in one sum.
    return 0;
  }
}
