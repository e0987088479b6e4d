import type { Cluster as ClusterIdentity } from '../certificate/certificate.js';
import type { NodeKey, Purpose, Signed } from '../certificate/keys.js';
import type { RoleContext } from '../base/role.js';
import { Register } from '../coord/register.js';
import { Signals } from '../coord/signals.js';
import { Store } from '../coord/store.js';
import { readDataNodeName } from '../hdfs/datanode-config.js';
import { blockPoolOf, clusterIdOf } from '../hdfs/jmx.js';
import type { Hdfs } from '../hdfs/webhdfs.js';

/** One nameservice, as a Foot Soldier works with it. */
export interface Cluster extends RoleContext {
  identity: ClusterIdentity;
  store: Store;
  register: Register;
  signals: Signals;
  node: { uuid: string; name: string; publicKey: string };
  sign<Body extends object>(purpose: Purpose, body: Body): Body & Signed;
}

export async function joinCluster(context: RoleContext, hdfs: Hdfs, uuid: string, key: NodeKey): Promise<Cluster> {
  const store = new Store(hdfs, context.settings.store);
  await store.confirmTrusted(await hdfs.user());
  const { namenodes } = hdfs;
  const identity = {
    id: await clusterIdOf(namenodes),
    nameservice: namenodes.nameservice.name,
    pool: await blockPoolOf(namenodes),
  };
  const name = readDataNodeName(context.settings.hdfs.confDir);
  return {
    ...context,
    identity,
    store,
    register: new Register(store),
    signals: new Signals(context.settings.zookeeper, identity.pool),
    node: { uuid, name, publicKey: key.publicPem },
    sign: (purpose, body) => key.sign(purpose, { node: uuid, name }, body),
  };
}
