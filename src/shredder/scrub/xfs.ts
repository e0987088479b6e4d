import { closeSync, openSync } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { dirname } from 'node:path';
import { ignoring } from '../../base/errors.js';
import { extentsOf, isUnwritten } from '../../volume/extents.js';
import { makeFolder } from '../../volume/files.js';
import { syncFilesystem } from '../../volume/kernel.js';
import { checked, ioctl } from '../../volume/libc.js';
import type { Volume } from '../../volume/volume.js';
import { type Filler, removeFiller } from './filler.js';
import { freeRanges } from './free-map.js';
import { type Range, without } from './ranges.js';

const XFS_IOC_FSGEOMETRY_V1 = 0x80705864;
const XFS_IOC_FREE_EOFBLOCKS = 0x8080583a;
const FS_IOC_FSGETXATTR = 0x801c581f;
const FS_IOC_FSSETXATTR = 0x401c5820;
const FS_XFLAG_FILESTREAM = 0x4000;
const LARGEST_PIECE = 16 * 1024 * 1024;
const ROUNDS = 3;
// Each group's free list has 4 blocks on a new filesystem, and grows with the height of its trees.
const FREE_LIST_BLOCKS = 16;

/**
 * XFS reports itself full while some percent of each allocation group is free. It holds back an amount, though, not
 * certain blocks, so once the filler is gone a file can be steered onto them. Returns the ranges that stayed unwritten.
 */
export async function reachHeldBack(filler: Filler): Promise<Range[]> {
  const { volume } = filler;
  const { groups, groupSize } = geometryOf(volume);
  const written = filler.extents.filter((extent) => !isUnwritten(extent));
  await emptyOut(volume);
  // Measured only now, since blocks that held the filler's own metadata may never have been written.
  let left = without(await freeRanges(volume.dir), written);
  for (let round = 0; round < ROUNDS && left.length > 0; round++) {
    const reached: Range[] = [];
    for (let stream = 0; stream < groups; stream++) {
      await withAnchor(filler, stream, async (handle, anchor) => {
        reached.push(anchor);
        const groupEnd = groupSize * (Math.floor(anchor.physical / groupSize) + 1);
        const outside = [
          { physical: 0, length: anchor.physical },
          { physical: groupEnd, length: groups * groupSize },
        ];
        for (const target of without(left, [...outside, ...reached]))
          await steer(filler, handle, anchor, target, reached);
      }).catch(ignoring('ENOSPC', 'EDQUOT'));
    }
    left = without(left, reached);
    await emptyOut(volume);
  }
  return left;
}

/** Frees now what XFS would free in the background: deleted files, and blocks set aside in case a file grows. */
export function reclaim(volume: Volume): void {
  const request = Buffer.alloc(128);
  const [version, waitForIt] = [1, 1];
  request.writeUInt32LE(version, 0);
  request.writeUInt32LE(waitForIt, 4);
  ask(volume, XFS_IOC_FREE_EOFBLOCKS, request);
}

/** About what XFS keeps for the growth of its own trees. No file can have those blocks, and no map shows them. */
export function freeListBytes({ volume, block }: Filler): number {
  return geometryOf(volume).groups * FREE_LIST_BLOCKS * block;
}

async function emptyOut(volume: Volume): Promise<void> {
  await removeFiller(volume);
  reclaim(volume);
  await syncFilesystem(volume.dir);
}

/** XFS puts a write past the end of a file as far from the file's last block as it is in the file, if there is room. */
async function steer(
  filler: Filler,
  handle: FileHandle,
  anchor: Range,
  target: Range,
  reached: Range[],
): Promise<void> {
  for (let done = 0; done < target.length; done += LARGEST_PIECE) {
    const position = target.physical + done - anchor.physical;
    await filler.write(handle, position, Math.min(LARGEST_PIECE, target.length - done));
    reached.push(...extentsOf(handle.fd).filter((extent) => !isUnwritten(extent)));
    await handle.truncate(anchor.length);
  }
}

/** Each "filestream" folder is given a group of its own, and its first file starts at that group's first free block. */
async function withAnchor(
  filler: Filler,
  stream: number,
  work: (handle: FileHandle, anchor: Range) => Promise<void>,
): Promise<void> {
  const name = `stream-${stream}/0`;
  makeFolder(filler.volume, dirname(filler.pathOf(name)));
  await filler.create(name, async (handle) => {
    setFilestream(handle.fd, true);
    await filler.write(handle, 0, filler.block);
    setFilestream(handle.fd, false);
    const [anchor] = extentsOf(handle.fd);
    if (anchor) await work(handle, anchor);
  });
}

function setFilestream(fd: number, isOn: boolean): void {
  const attributes = Buffer.alloc(28);
  checked(ioctl(fd, FS_IOC_FSGETXATTR, attributes), 'FSGETXATTR');
  const others = attributes.readInt32LE() & ~FS_XFLAG_FILESTREAM;
  attributes.writeInt32LE(isOn ? others | FS_XFLAG_FILESTREAM : others);
  checked(ioctl(fd, FS_IOC_FSSETXATTR, attributes), 'FSSETXATTR');
}

function geometryOf(volume: Volume): { groups: number; groupSize: number } {
  const geometry = Buffer.alloc(112);
  ask(volume, XFS_IOC_FSGEOMETRY_V1, geometry);
  return { groups: geometry.readUInt32LE(12), groupSize: geometry.readUInt32LE(0) * geometry.readUInt32LE(8) };
}

function ask({ dir }: Volume, request: number, argument: Buffer): void {
  const fd = openSync(dir, 'r');
  try {
    checked(ioctl(fd, request, argument), 'an XFS ioctl');
  } finally {
    closeSync(fd);
  }
}
