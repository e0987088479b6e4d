import { execa } from 'execa';
import { KrangError } from '../base/errors.js';
import type { Method } from '../volume/receipts.js';

const FIRST_INHERITED_FD = 3;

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
export async function runShred(fds: number[], { passes, verification }: Method, stop: AbortSignal): Promise<void> {
  const files = fds.map((_, index) => `/proc/self/fd/${FIRST_INHERITED_FD + index}`);
  const shred = ['shred', '--exact', `--iterations=${passes}`, ...(verification === 'full' ? ['--zero'] : [])];
  const result = await execa('ionice', ['--class', 'best-effort', '--classdata', '7', ...shred, ...files], {
    // The types of execa stop at descriptor 9.
    stdio: ['ignore', 'ignore', 'pipe', ...(fds as 3[])],
    cancelSignal: stop,
    reject: false,
  });
  if (!result.failed) return;
  const why = String(result.stderr).split('\n')[0] || result.signal || result.code || `exit status ${result.exitCode}`;
  throw new KrangError('VOLUME', `shred failed (${why.replace(/\/proc\/self\/fd\/\d+: /, '')})`);
}
