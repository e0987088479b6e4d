import { KrangError } from '../../base/errors.js';
import type { Settings } from '../../base/settings.js';
import { parseSize } from '../../base/units.js';
import type { HadoopConfig } from '../../hdfs/hadoop-config.js';

const STORAGE_TYPES = ['', '.disk', '.ssd', '.archive', '.nvdimm'];
const RESERVED = 'dfs.datanode.du.reserved';
const CUSHION = 'dfs.datanode.round-robin-volume-choosing-policy.additional-available-space';
// A DataNode sets a whole block aside for each file that is being written.
const OPEN_BLOCKS = 8;
const BELOW_HIGH_WATER = 0.02;

/** The bytes that a scrub leaves free on a filesystem of this size, so that its DataNode can go on writing. */
export function headroomOf(
  size: number,
  { scrub, guard }: Pick<Settings, 'scrub' | 'guard'>,
  config: Pick<HadoopConfig, 'get'>,
): number {
  const number = (name: string, fallback = '0'): number => {
    const text = config.get(name, fallback)!.trim();
    const parsed = parseSize(text);
    if (parsed === undefined) throw new KrangError('SETTINGS', `${name}: expected a number or size, got ${text}`);
    return parsed;
  };
  const reserved = STORAGE_TYPES.flatMap((type) => [
    number(`${RESERVED}${type}`),
    (size * number(`${RESERVED}.pct${type}`)) / 100,
  ]);
  const unusable = Math.max(...reserved) + number(CUSHION, '1g');
  const forWrites = Math.max(size * scrub.headroom, OPEN_BLOCKS * number('dfs.blocksize', '128m'));
  return Math.ceil(Math.max(unusable + forWrites, size * (1 - guard.highWater + BELOW_HIGH_WATER)));
}
