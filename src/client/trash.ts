import { posix } from 'node:path';
import { ignoring } from '../base/errors.js';
import type { Hdfs } from '../hdfs/webhdfs.js';

const MOST_FOLDERS = 50;
const unlessUnreadable = ignoring('NOT_FOUND', 'DENIED');

/** Earlier files of the same path in the caller's Trash. They are files of their own, which a job does not touch. */
export async function trashCopiesOf(hdfs: Hdfs, paths: string[]): Promise<string[]> {
  const wanted = new Set(paths);
  const childOf = new Map(paths.map((path) => [posix.dirname(path), path]));
  const copies = [];
  for (const [parent, child] of [...childOf].slice(0, MOST_FOLDERS)) {
    const root = await hdfs.trashRoot(child).catch(unlessUnreadable);
    for (const checkpoint of (root && (await hdfs.list(root).catch(unlessUnreadable))) || []) {
      const folder = posix.resolve(root!, checkpoint.pathSuffix, `.${parent}`);
      for (const { pathSuffix } of (await hdfs.list(folder).catch(unlessUnreadable)) ?? []) {
        // The shell adds the time in milliseconds to a name that is already in the Trash.
        const names = [pathSuffix, pathSuffix.replace(/\d{13}$/, '')].filter(Boolean);
        if (names.some((name) => wanted.has(posix.join(parent, name)))) copies.push(`${folder}/${pathSuffix}`);
      }
    }
  }
  return copies;
}
