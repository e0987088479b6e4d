import { randomInt } from 'node:crypto';
import { readFileSync, readlinkSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { hasCode, ignoring, KrangError, unlessMissing } from '../base/errors.js';
import { LOOPBACK } from './description.js';

const BLOCK = 100;
const LOWEST = 10_000;
const HIGHEST = 65_535;

/**
 * Reserves a block of free ports and returns the first. A stopped server must find its ports free again, so the block
 * lies outside the range of outgoing connections, and a link tells other sandboxes that it is taken.
 */
export async function reservePorts(dir: string): Promise<number> {
  const candidates = blocksOutsideEphemeralRange();
  while (candidates.length > 0) {
    const first = candidates.splice(randomInt(candidates.length), 1)[0]!;
    if (!claim(dir, first)) continue;
    const free = await Promise.all(Array.from({ length: BLOCK }, (_, offset) => isFree(first + offset)));
    if (free.every(Boolean)) return first;
    releasePorts(dir);
  }
  throw new KrangError('SANDBOX', `found no ${BLOCK} free ports in a row; narrow net.ipv4.ip_local_port_range`);
}

export function releasePorts(dir: string): void {
  const first = unlessMissing(() => readFileSync(recordOf(dir), 'utf8'));
  const link = linkOf(Number(first));
  if (unlessMissing(() => readlinkSync(link)) === recordOf(dir)) rmSync(link, { force: true });
}

function blocksOutsideEphemeralRange(): number[] {
  const range = readFileSync('/proc/sys/net/ipv4/ip_local_port_range', 'utf8');
  const [low, high] = range.trim().split(/\s+/).map(Number) as [number, number];
  const blocks = Array.from({ length: Math.floor((HIGHEST - LOWEST) / BLOCK) }, (_, index) => LOWEST + index * BLOCK);
  return blocks.filter((first) => first + BLOCK <= low || first > high);
}

function claim(dir: string, first: number): boolean {
  const link = linkOf(first);
  writeFileSync(recordOf(dir), String(first));
  try {
    // A link dangles when its sandbox was removed without `down`.
    const owner = unlessMissing(() => readlinkSync(link));
    if (owner && !statSync(owner, { throwIfNoEntry: false })) rmSync(link, { force: true });
    symlinkSync(recordOf(dir), link);
    return true;
  } catch (error) {
    return ignoring('EEXIST', 'EACCES', 'EPERM')(error) ?? false;
  }
}

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const server = createServer().on('error', (error) =>
      hasCode(error, 'EADDRINUSE') ? resolve(false) : reject(error),
    );
    server.listen(port, LOOPBACK, () => server.close(() => resolve(true)));
  });
}

function recordOf(dir: string): string {
  return join(dir, 'run', 'ports');
}

/** Ports belong to the machine, so the place must not depend on TMPDIR. */
function linkOf(first: number): string {
  return `/tmp/krang-sandbox-ports-${first}`;
}
