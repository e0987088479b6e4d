import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { entriesOf, namesIn } from './files.js';
import type { Volume } from './volume.js';

export interface ReplicaName {
  blockId: string;
  isMeta: boolean;
}

export interface ReplicaFile extends ReplicaName {
  path: string;
}

// Besides `current`, an upgrade keeps replicas in these, under the layout of the release that wrote them.
const GENERATIONS = ['current', 'trash', 'previous', 'previous.tmp', 'finalized.tmp', 'removed.tmp'];
const SUBDIR_MASKS = [0x1fn, 0xffn];

/** Block files, meta files, and the `.unlinked` copies that a DataNode makes of both before it appends. */
export function parseReplicaName(name: string): ReplicaName | undefined {
  const match = /^blk_(-?\d+)(_\d+\.meta)?(?:\.unlinked)?$/.exec(name);
  return match ? { blockId: match[1]!, isMeta: match[2] !== undefined } : undefined;
}

export function finalizedFolder(root: string, blockId: string, mask = SUBDIR_MASKS[0]!): string {
  const id = BigInt(blockId);
  return `${root}/subdir${(id >> 16n) & mask}/subdir${(id >> 8n) & mask}`;
}

/** Every replica file at or below `folder`. */
export function* replicaFilesIn(folder: string): Generator<ReplicaFile> {
  for (const entry of entriesOf(folder)) {
    const path = `${folder}/${entry.name}`;
    const name = entry.isFile() ? parseReplicaName(entry.name) : undefined;
    if (name) yield { ...name, path };
    else if (entry.isDirectory()) yield* replicaFilesIn(path);
  }
}

/**
 * Finds replicas by computed path, so that the cost does not depend on how much the volume holds. The folders of
 * unfinished replicas are small and are listed once, at construction, before the places that their files move on to.
 */
export class ReplicaFinder {
  readonly #unfinished = new Map<string, ReplicaFile[]>();
  readonly #roots: string[];

  constructor(volume: Volume, pool: string) {
    const base = join(volume.dir, 'current', pool);
    const present = new Set(namesIn(base));
    const generations = GENERATIONS.filter((name) => present.has(name)).map((name) => join(base, name));
    for (const folder of [join(base, 'tmp'), ...generations.map((generation) => join(generation, 'rbw'))]) {
      for (const file of replicaFilesIn(folder)) {
        this.#unfinished.set(file.blockId, [...(this.#unfinished.get(file.blockId) ?? []), file]);
      }
    }
    this.#roots = generations.flatMap((generation) =>
      namesIn(generation).flatMap((name) =>
        name === 'finalized' || name === 'lazypersist' ? join(generation, name) : [],
      ),
    );
  }

  /** `stamp` saves listing a folder for the meta file. A replica with another generation stamp is still found. */
  find(blockId: string, stamp?: string): ReplicaFile[] {
    const files = [...(this.#unfinished.get(blockId) ?? [])];
    for (const root of this.#roots) {
      for (const folder of new Set(SUBDIR_MASKS.map((mask) => finalizedFolder(root, blockId, mask)))) {
        files.push(...filesOfReplica(folder, blockId, stamp));
      }
    }
    return files;
  }
}

function filesOfReplica(folder: string, blockId: string, stamp?: string): ReplicaFile[] {
  const block = { blockId, isMeta: false, path: `${folder}/blk_${blockId}` };
  const meta = { blockId, isMeta: true, path: `${block.path}_${stamp}.meta` };
  const [hasBlock, hasMeta] = [isThere(block.path), stamp !== undefined && isThere(meta.path)];
  if (!hasBlock) return hasMeta ? [meta] : [];
  if (hasMeta && !isThere(`${block.path}.unlinked`) && !isThere(`${meta.path}.unlinked`)) return [block, meta];
  return namesIn(folder).flatMap((name) => {
    const parsed = parseReplicaName(name);
    return parsed?.blockId === blockId ? { ...parsed, path: `${folder}/${name}` } : [];
  });
}

/** `existsSync` would take a failing disk or a lack of rights for absence. */
function isThere(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}
