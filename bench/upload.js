import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { classPathOf } from '#dist/sandbox/jars.js';

const PROGRAM = fileURLToPath(new URL('Upload.java', import.meta.url));

/** Writes files with Hadoop's own client, and returns the seconds that the writing took. */
export async function upload({ dir, confDir }, folder, files, bytes, threads) {
  const { stdout } = await execa(
    'java',
    ['-XX:TieredStopAtLevel=1', '-cp', `${classPathOf(dir)}:${confDir}`, PROGRAM, folder, files, bytes, threads].map(
      String,
    ),
  );
  return Number(stdout);
}
