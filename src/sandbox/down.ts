import { realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { KrangError } from '../base/errors.js';
import { unmountDisks } from './disks.js';
import { isSandbox } from './folder.js';
import { releasePorts } from './ports.js';
import { killEverything } from './processes.js';

/** Ends every process and mount, however far `up` got. Images, logs and settings stay. */
export async function down(path: string): Promise<void> {
  if (!isSandbox(path)) throw new KrangError('NOT_FOUND', `${path} holds no sandbox; name the folder given to up`);
  const dir = realpathSync(path);
  await killEverything(dir);
  await unmountDisks(dir);
  releasePorts(dir);
  rmSync(join(dir, 'run'), { recursive: true, force: true });
}
