import { messageOf } from '../base/errors.js';
import type { Client } from '../client/client.js';
import { describeNodes, type NodeView } from '../client/nodes.js';
import { readDataDirs } from '../hdfs/datanode-config.js';
import { shredVersion } from '../shredder/shred-tool.js';
import { type Medium, mediumOf } from '../volume/fitness.js';
import { openVolumes } from '../volume/volume.js';

export interface Check {
  subject: string;
  isOk: boolean;
  detail: string;
}

/** Checks the cluster and, on a DataNode, the local volumes as they are now. */
export async function examine(client: Client): Promise<Check[]> {
  const { store, hdfs } = client;
  const checks = [
    await attempt('HDFS', async () => `${await hdfs.namenodes.activeUrl()} answers, as user ${await client.user()}`),
  ];
  if (checks[0]!.isOk) {
    checks.push(
      await attempt('ZooKeeper', async () =>
        (await (await client.signals()).hasLeader()) ? 'an agent leads' : 'reachable; no agent leads right now',
      ),
    );
    const storeCheck = await attempt('job store', async () => {
      await store.confirmTrusted(await store.owner());
      return `${store.root} has the right owner and modes`;
    });
    checks.push(storeCheck, ...(storeCheck.isOk ? (await describeNodes(client)).flatMap(nodeChecks) : []));
  }
  const { present } = openVolumes(readDataDirs(client.settings.hdfs.confDir));
  if (present.length > 0) checks.push(await attempt('shred', shredVersion));
  return [...checks, ...present.map(({ dir }) => fitnessCheck(`local volume ${dir}`, mediumOf(dir)))];
}

function nodeChecks({ name, id, state, agent, seenAt, retired, volumes }: NodeView): Check[] {
  if (retired) return [];
  const faults = [
    state !== 'live' &&
      `the DataNode is ${state}, and jobs wait for it; bring it back, or run krang nodes retire ${id}`,
    agent === 'none' && 'it has no agent, and jobs wait for it; start krang agent there',
    agent === 'stopped' &&
      `its agent is not running (last seen ${seenAt}), so nothing guards it; start krang agent there`,
  ];
  const fault = faults.find(Boolean);
  const volumeChecks = volumes.flatMap(({ dir, storageId, isPresent, medium, retired }) => {
    const subject = `${name} volume ${dir}`;
    if (isPresent && medium) return fitnessCheck(subject, medium);
    return retired ? [] : { subject, isOk: false, detail: `missing; mount it, or run krang nodes retire ${storageId}` };
  });
  return [{ subject: name, isOk: !fault, detail: fault || `live, agent ${agent}` }, ...volumeChecks];
}

function fitnessCheck(subject: string, { filesystem, media, unfit }: Medium): Check {
  const detail = unfit
    ? `${unfit}, so nothing there can be erased; use ext4 (ordered) or XFS`
    : `${filesystem} on ${media} media overwrites in place`;
  return { subject, isOk: !unfit, detail };
}

async function attempt(subject: string, check: () => Promise<string>): Promise<Check> {
  try {
    return { subject, isOk: true, detail: await check() };
  } catch (error) {
    return { subject, isOk: false, detail: messageOf(error) };
  }
}
