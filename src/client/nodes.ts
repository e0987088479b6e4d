import { ignoring, KrangError } from '../base/errors.js';
import { isJobId } from '../coord/job-id.js';
import { Register } from '../coord/register.js';
import type { Member, RegisteredVolume } from '../coord/roster.js';
import type { Client } from './client.js';

export interface NodeView {
  id: string;
  name: string;
  state: Member['state'];
  /** `unknown` while ZooKeeper cannot be asked. */
  agent: 'running' | 'stopped' | 'unknown' | 'none';
  seenAt?: string;
  retired?: string;
  volumes: (RegisteredVolume & { needsScrub: boolean; retired?: string })[];
}

export async function describeNodes(client: Client): Promise<NodeView[]> {
  await client.store.owner();
  const { members, retirements } = await new Register(client.store).roster();
  const running = await client.signals().then((signals) => signals.runningAgents(), ignoring('ZOOKEEPER_UNAVAILABLE'));
  return members.map(({ id, name, state, registration }) => {
    const presence = running ? (running.has(id) ? 'running' : 'stopped') : 'unknown';
    const volumes = (registration?.volumes ?? []).map((volume) => {
      // A stopped agent cannot record the gap that its absence is.
      const guard = volume.guard === 'on' && presence === 'stopped' ? 'not watching' : volume.guard;
      const isUnguarded = guard !== 'on' && (state === 'live' || volume.guard !== 'on');
      const needsScrub = volume.isPresent && (isUnguarded || Boolean(volume.gaps?.length));
      return { ...volume, guard, needsScrub, retired: retirements.get(volume.storageId)?.reason };
    });
    return {
      id,
      name,
      state,
      agent: registration ? presence : 'none',
      seenAt: registration?.seenAt,
      retired: retirements.get(id)?.reason,
      volumes,
    };
  });
}

/** Returns what was retired, in words. */
export async function retire(client: Client, typed: string, reason: string): Promise<string> {
  const { store, hdfs } = client;
  await store.owner();
  if (reason.trim() === '') throw new KrangError('USAGE', '--reason is empty; say why no evidence will come');
  if (!(await client.isSuperuser()))
    throw new KrangError('DENIED', 'only an HDFS superuser can retire a node or volume');
  const register = new Register(store);
  const { id, description } = identify((await register.roster()).members, typed);
  await register.retire(id, reason);
  const signals = await client.signals().catch(ignoring('ZOOKEEPER_UNAVAILABLE'));
  for (const { pathSuffix } of await hdfs.list(store.path('jobs')))
    if (isJobId(pathSuffix)) await signals?.ring(`job-${pathSuffix}`);
  return description;
}

function identify(members: Member[], typed: string): { id: string; description: string } {
  const nodes = members.filter(({ id, name, addresses }) =>
    [id, name, name.replace(/:\d+$/, ''), ...addresses].includes(typed),
  );
  if (nodes.length > 1)
    throw new KrangError(
      'USAGE',
      `${typed} fits several nodes; give one of their ids: ${nodes.map(({ id }) => id).join(', ')}`,
    );
  if (nodes[0]) return { id: nodes[0].id, description: `node ${nodes[0].name}` };
  for (const { name, registration } of members) {
    const volume = registration?.volumes.find(({ storageId }) => storageId === typed);
    if (volume) return { id: typed, description: `volume ${volume.dir} of ${name}` };
  }
  // A job may wait for a volume or an address that only the NameNode knew, and has forgotten.
  if (/^(DS-[\w.-]+|[\d.]+:\d+)$/.test(typed))
    return { id: typed, description: `${typed}, which is not in the register,` };
  throw new KrangError('NOT_FOUND', `no node or volume is called ${typed}; krang nodes lists them`);
}
