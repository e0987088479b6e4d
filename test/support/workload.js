import { randomBytes } from 'node:crypto';
import { KiB, sha256 } from './cluster.js';

/**
 * Writes, appends, reads, deletes, changes of replication and snapshots, from several users at once. Every read is
 * compared with what was written. Leaves the files that survive among the cluster's bystanders, and returns counts.
 */
export async function mixedWorkload(cluster, milliseconds, workers = 3) {
  const counts = { write: 0, append: 0, read: 0, remove: 0, setrep: 0, snapshot: 0, wrongReads: 0 };
  const deadline = Date.now() + milliseconds;
  await Promise.all(
    Array.from({ length: workers }, (_, index) => work(cluster, `/mixed/${index}`, index + 1, deadline, counts)),
  );
  return counts;
}

async function work(cluster, folder, seed, deadline, counts) {
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const files = new Map();
  const snapshots = [];
  await cluster.rest('PUT', folder, 'MKDIRS');
  await cluster.rest('PUT', folder, 'ALLOWSNAPSHOT');
  const inSnapshot = ({ name, files }) =>
    [...files].map(([file, content]) => [`${folder}/.snapshot/${name}/${file}`, content]);
  const everything = () => [
    ...[...files].map(([file, content]) => [`${folder}/${file}`, content]),
    ...snapshots.flatMap(inSnapshot),
  ];
  const operations = {
    async write(name) {
      files.set(name, randomBytes(1 + below(700 * KiB)));
      await cluster.put(`${folder}/${name}`, files.get(name), {
        overwrite: true,
        blocksize: 256 * KiB,
        replication: 2,
      });
    },
    async append(name) {
      const body = randomBytes(1 + below(100 * KiB));
      await cluster.rest('POST', `${folder}/${name}`, 'APPEND', { body });
      files.set(name, Buffer.concat([files.get(name), body]));
    },
    async read() {
      const [path, content] = everything()[below(everything().length)];
      if (!content.equals(await cluster.read(path))) counts.wrongReads++;
    },
    async remove(name) {
      await cluster.rest('DELETE', `${folder}/${name}`, 'DELETE');
      files.delete(name);
    },
    setrep: (name) => cluster.rest('PUT', `${folder}/${name}`, 'SETREPLICATION', { replication: 2 + below(2) }),
    async snapshot() {
      const name = `s${counts.snapshot}-${below(1e6)}`;
      await cluster.rest('PUT', folder, 'CREATESNAPSHOT', { snapshotname: name });
      snapshots.push({ name, files: new Map(files) });
      if (snapshots.length > 2)
        await cluster.rest('DELETE', folder, 'DELETESNAPSHOT', { snapshotname: snapshots.shift().name });
    },
  };
  const kinds = ['write', 'append', 'read', 'remove', 'append', 'read', 'setrep', 'read', 'snapshot'];
  for (let turn = 0; Date.now() < deadline || turn < 60; turn++) {
    const name = `f${below(8)}`;
    const kind = files.has(name) ? kinds[below(kinds.length)] : 'write';
    await operations[kind](name);
    counts[kind]++;
  }
  for (const [path, content] of everything()) cluster.bystanders.set(path, sha256(content));
}
