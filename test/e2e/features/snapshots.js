import { KiB } from '../../support/cluster.js';
import { makeFolder, rename, sideBySide, takeSnapshot } from '../../support/user.js';

export async function snapshots(t, cluster) {
  /** The job names the snapshot, leaves its copy whole, and ends by itself once the snapshot is deleted. */
  const checkHeld = async (t, id, file, folder, pathInSnapshot) => {
    t.match(await cluster.waitingFor(id, new RegExp(`snapshot ${folder}/.snapshot/monday`)), { state: 'deleted' });
    t.same(await cluster.read(`${folder}/.snapshot/monday/${pathInSnapshot}`), file.content);
    await cluster.rest('DELETE', folder, 'DELETESNAPSHOT', { snapshotname: 'monday' });
    await cluster.checkErased(t, await cluster.finish(id), file);
  };
  const renamedSince = (folder, from, to, target) => async (t) => {
    await makeFolder(cluster, folder, 'alice');
    await makeFolder(cluster, `${folder}-out`, 'alice');
    const file = await cluster.plant(`${folder}/old/file`, 64 * KiB, { user: 'alice' });
    await takeSnapshot(cluster, folder, 'monday');
    await rename(cluster, folder + from, folder + to);
    const { id, stderr } = await cluster.stage(['-r', folder + target], { user: 'alice' });
    t.match(stderr, `snapshot ${folder}/.snapshot/monday holds this data`, 'it is named before staging');
    await checkHeld(t, id, file, folder, 'old/file');
  };

  await t.test('older than the job', (t) =>
    sideBySide(t, {
      'the file was renamed': renamedSince('/renamed', '/old/file', '/new', '/new'),
      'its folder was renamed': renamedSince('/carried', '/old', '/new', '/new/file'),
      'it was moved into a tree elsewhere': renamedSince('/left', '/old/file', '-out/file', '-out/file/'),

      async 'one from before the file was written is no obstacle'(t) {
        await cluster.bystander('/early/other', KiB);
        await takeSnapshot(cluster, '/early', 'monday');
        const file = await cluster.plant('/early/file');
        const status = await cluster.shred(file.path);
        t.notMatch(status.stderr, 'snapshot');
        await cluster.checkErased(t, status, file);
      },
    }),
  );

  await t.test('taken after staging', async (t) => {
    const file = await cluster.plant('/late/file', 64 * KiB);
    const inner = await cluster.plant('/late/tree/inner/file', 64 * KiB);
    await cluster.stop('agent-3');
    const { id } = await cluster.stage(file.path);
    await cluster.waitingFor(id, /its agent to report/);
    const [{ pathSuffix }] = (await cluster.rest('GET', '/.shred/vault', 'LISTSTATUS')).FileStatuses.FileStatus;
    await takeSnapshot(cluster, '/.shred/vault', 'monday');
    await cluster.start('agent-3');
    await checkHeld(t, id, file, '/.shred/vault', `${pathSuffix}/data/0`);
    await cluster.rest('PUT', '/.shred/vault', 'DISALLOWSNAPSHOT');

    // HDFS neither moves nor deletes a folder that has snapshots of its own.
    await cluster.rest('PUT', '/late/tree/inner', 'ALLOWSNAPSHOT');
    const { fileId } = (await cluster.rest('GET', '/late/tree/inner', 'GETFILESTATUS')).FileStatus;
    const folder = `/.reserved/.inodes/${fileId}`;
    await cluster.stop('agent-3');
    const tree = await cluster.stage(['-r', '/late/tree']);
    await cluster.waitingFor(tree.id, /its agent to report/);
    await cluster.rest('PUT', folder, 'CREATESNAPSHOT', { snapshotname: 'monday' });
    await cluster.start('agent-3');
    await cluster.waitingFor(tree.id, /inner.*snapshot/);
    t.same(await cluster.read(`${folder}/file`), inner.content);
    await cluster.rest('DELETE', folder, 'DELETESNAPSHOT', { snapshotname: 'monday' });
    await cluster.checkErased(t, await cluster.finish(tree.id), inner);
  });
}
