import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { stringify } from 'yaml';
import { recordGap } from '#dist/volume/gaps.js';
import { requireVolumes } from '#dist/volume/volume.js';
import { runKrang } from './cluster.js';

const SMALL_HADOOP = {
  'dfs.blocksize': '1m',
  'dfs.datanode.round-robin-volume-choosing-policy.additional-available-space': 0,
};

// Takes the lock by which a DataNode claims a data folder, and holds it until its input ends.
const HOLD_LOCK = `
  const fcntl = require('koffi').load('libc.so.6').func('int fcntl(int, int, void *)');
  const lock = Buffer.alloc(32);
  lock.writeInt16LE(1);
  if (fcntl(require('fs').openSync(process.argv[1], 'r+'), 6, lock) !== 0) process.exit(1);
  console.log('locked');
  process.stdin.resume();`;

/** A node without servers: one data folder with a gap on record for each disk, and settings beside the first image. */
export function nodeOn(disks, { settings, hadoop } = {}) {
  const dirs = disks.map(({ mount }, index) => join(mount, `data-${index}`));
  for (const [index, dir] of dirs.entries()) {
    mkdirSync(join(dir, 'current', 'BP-1', 'tmp'), { recursive: true });
    writeFileSync(join(dir, 'current', 'VERSION'), `storageID=DS-${index}\ndatanodeUuid=node\n`);
    writeFileSync(join(dir, 'in_use.lock'), '');
  }
  const volumes = requireVolumes(dirs);
  for (const volume of volumes) recordGap(volume, 'unguarded');
  const confDir = disks[0].dir;
  const properties = Object.entries({ ...SMALL_HADOOP, ...hadoop, 'dfs.datanode.data.dir': dirs.join() }).map(
    ([name, value]) => `<property><name>${name}</name><value>${value}</value></property>`,
  );
  writeFileSync(join(confDir, 'hdfs-site.xml'), `<configuration>${properties.join('')}</configuration>`);
  const config = join(confDir, 'krang.yaml');
  writeFileSync(
    config,
    stringify({
      hdfs: { confDir },
      agent: { stateDir: join(confDir, 'state') },
      log: { syslog: 'off' },
      shredder: { windows: 'always' },
      scrub: { bandwidth: '1GiB' },
      ...settings,
    }),
  );
  const krang = (...args) => runKrang(['--config', config, ...args]);
  return { volumes, volume: volumes[0], config, krang, scrub: (...args) => krang('scrub', '--json', ...args) };
}

/** The first volume's result, with the command's `exitCode`. */
export async function resultOf(scrub) {
  const { stdout, stderr, exitCode } = await scrub;
  if (stdout === '') throw new Error(`the scrub printed nothing: ${stderr}`);
  return { ...JSON.parse(stdout)[0], exitCode };
}

/** Returns the function that takes the volume out of service again. */
export async function putInService({ dir }) {
  const holder = execa(process.execPath, ['-e', HOLD_LOCK, join(dir, 'in_use.lock')]);
  await Promise.race([once(holder.stdout, 'data'), holder]);
  return () => {
    holder.stdin.end();
    return holder;
  };
}

export function fillerFiles({ home }) {
  return existsSync(join(home, 'filler')) ? readdirSync(join(home, 'filler')) : [];
}

export function available({ dir }) {
  const { bavail, bsize } = statfsSync(dir);
  return bavail * bsize;
}

/** Breaks the free space up into hundreds of pieces. Returns the files that stay, with their contents. */
export async function fragment({ dir }) {
  const files = Array.from({ length: 800 }, (_, index) => ({
    path: join(dir, 'current', `subdir${index % 8}`, `blk_${index}`),
    content: Buffer.alloc(1 + (((index * 7919) % 97) ** 3 % 60_000), index),
  }));
  for (const { path, content } of files) {
    mkdirSync(join(path, '..'), { recursive: true });
    writeFileSync(path, content);
  }
  await execa('sync', ['--file-system', dir]);
  const isKept = (index) => (index >> 3) % 2 === 0;
  for (const [index, { path }] of files.entries()) if (!isKept(index)) rmSync(path);
  return files.filter((_, index) => isKept(index));
}
