import t from 'tap';
import { KiB, NO_RAW_DISKS, startCluster } from '../support/cluster.js';

const cluster = await startCluster(t, { datanodes: 1, diskSize: '256MiB' });
await cluster.bystander('/data/neighbour');

/** A rollback would bring the blocks back, so they must stay whole until the upgrade is finalized. */
async function checkHeldUntil(t, file, finalize) {
  const { id, stderr } = await cluster.stage(file.path);
  t.match(stderr, 'an HDFS upgrade is not finalized', 'it is named before staging');
  t.match(await cluster.waitingFor(id, /upgrade to be finalized/), { state: 'deleted' });
  t.match(await cluster.json(['status', id, '--wait', '--timeout', '4']), { exitCode: 3, state: 'deleted' });
  if (!NO_RAW_DISKS) t.equal(await cluster.residue(file.tag), file.content.length, 'nothing is overwritten');
  await cluster.hdfs(['dfsadmin', ...finalize]);
  await cluster.checkErased(t, await cluster.finish(id), file);
  await cluster.checkBystanders(t);
}

await t.test('a rolling upgrade', async (t) => {
  const file = await cluster.plant('/data/rolling', 64 * KiB);
  await cluster.hdfs(['dfsadmin', '-safemode', 'enter']);
  await cluster.hdfs(['dfsadmin', '-rollingUpgrade', 'prepare']);
  await checkHeldUntil(t, file, ['-rollingUpgrade', 'finalize']);
});

await t.test('an upgrade that is not finalized', async (t) => {
  const file = await cluster.plant('/data/previous', 64 * KiB);
  await Promise.all([cluster.stop('datanode-1'), cluster.stop('namenode-1')]);
  await cluster.start('namenode-1', { args: ['-upgrade'] });
  await cluster.start('datanode-1');
  await checkHeldUntil(t, file, ['-finalizeUpgrade']);
});
