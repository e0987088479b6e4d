import { posix } from 'node:path';
import { ignoring } from '../base/errors.js';
import { childPath, isWithin } from './paths.js';
import type { Hdfs } from './webhdfs.js';

interface Wanted {
  path?: string;
  fileId: string;
}

interface DiffReport {
  SnapshotDiffReport: { diffList: { type: string; sourcePath: string }[] };
}

interface SnapshottableList {
  SnapshottableDirectoryList: { parentFullPath: string; dirStatus: { pathSuffix: string } }[] | null;
}

const MOST_SNAPSHOTS = 100;
const MOST_LOOK_UPS = 50;
const unlessUnreadable = ignoring('DENIED', 'NOT_FOUND', 'HDFS_FAILED');

/** The folders with snapshots that the caller may know of: all for a superuser, else the caller's own. */
export async function snapshottableFolders(hdfs: Hdfs): Promise<string[]> {
  const answer = await hdfs.operation<SnapshottableList>('GET', '/', 'GETSNAPSHOTTABLEDIRECTORYLIST');
  return (answer.SnapshottableDirectoryList ?? []).map(({ parentFullPath, dirStatus }) =>
    posix.join('/', parentFullPath, dirStatus.pathSuffix),
  );
}

/**
 * Names the snapshots of `folders` that hold one of the files, also under an older name. HDFS has no such question,
 * so this searches, within limits: it explains a wait and never decides one.
 */
export async function snapshotsHolding(hdfs: Hdfs, folders: string[], wanted: Wanted[]): Promise<string[]> {
  const ids = new Set(wanted.map(({ fileId }) => fileId));
  const holders = [];
  let budget = MOST_SNAPSHOTS;
  for (const folder of folders) {
    const snapshots = (await hdfs.list(childPath(folder, '.snapshot')).catch(unlessUnreadable)) ?? [];
    const samePaths = wanted.flatMap(({ path }) =>
      path && isWithin(path, folder) ? posix.relative(folder, path) : [],
    );
    for (const { pathSuffix: name } of snapshots) {
      if (budget-- === 0) return holders;
      const root = posix.join(folder, '.snapshot', name);
      const holdsOne = async (paths: string[]): Promise<boolean> => {
        for (const path of paths.slice(0, MOST_LOOK_UPS)) {
          const status = await hdfs.status(posix.join(root, path)).catch(unlessUnreadable);
          if (status && ids.has(status.fileId)) return true;
        }
        return false;
      };
      if ((await holdsOne(samePaths)) || (await holdsOne(await movedSince(hdfs, folder, name)))) holders.push(root);
    }
  }
  return holders;
}

async function movedSince(hdfs: Hdfs, folder: string, snapshot: string): Promise<string[]> {
  const query = { oldsnapshotname: snapshot, snapshotname: '.' };
  const answer = await hdfs.operation<DiffReport>('GET', folder, 'GETSNAPSHOTDIFF', query).catch(unlessUnreadable);
  const changes = answer?.SnapshotDiffReport.diffList ?? [];
  return changes.filter(({ type }) => type === 'RENAME' || type === 'DELETE').map(({ sourcePath }) => sourcePath);
}
