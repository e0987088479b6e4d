import t from 'tap';
import { MiB, NO_RAW_DISKS, startCluster, until } from '../support/cluster.js';

if (NO_RAW_DISKS) {
  t.plan(0, NO_RAW_DISKS);
  process.exit();
}

const cluster = await startCluster(t, { datanodes: 1, agents: false, diskSize: '256MiB', set: { 'dfs.blocksize': '4m' } });
const [{ name: datanode, agent }] = cluster.datanodes;
const scrub = (...args) => cluster.json(['scrub', ...args], { config: agent.config });
const needsScrub = async () => (await cluster.json(['nodes']))[0].volumes[0]?.needsScrub;

await cluster.bystander('/neighbour', 3 * MiB);
const removed = await cluster.plant('/removed', 3 * MiB);
const older = await cluster.plant('/older', MiB);
await cluster.krang(['init']);
await cluster.start(agent.name);
