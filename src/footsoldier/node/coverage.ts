import { z } from 'zod';
import { type Age, isAllNewerThan, type Watermark, watermarkSchema } from '../../coord/age.js';
import { readRecord, writeRecord } from '../../volume/files.js';
import { mediumOf } from '../../volume/fitness.js';
import { type Gap, readGaps } from '../../volume/gaps.js';
import type { Volume } from '../../volume/volume.js';

/** A moment in the nameservice's history by which all of these gaps were over. */
const markSchema = z.strictObject({ gapIds: z.array(z.string()), watermark: watermarkSchema });

/** Why a volume's free space may hold earlier copies of files of this age, if it may. */
export function doubtAboutEarlierCopies(
  volume: Volume,
  pool: string,
  age: Age,
  isWatched: boolean,
): string | undefined {
  const { unfit } = mediumOf(volume.dir);
  if (unfit) return unfit;
  if (!isWatched) return 'no guard watches the volume';
  const gaps = readGaps(volume);
  const latest = gaps.at(-1);
  const watermark = watermarkAfter(volume, pool, gaps);
  if (!latest || (watermark && isAllNewerThan(age, watermark))) return undefined;
  return `${latest.reason} (${latest.at}), and no complete scrub has followed`;
}

export function watermarkAfter(volume: Volume, pool: string, gaps: Gap[]): Watermark | undefined {
  const mark = readRecord(volume, `marks/${pool}.json`, markSchema);
  return gaps.every(({ id }) => mark?.gapIds.includes(id)) ? mark?.watermark : undefined;
}

/** `watermark` must have been taken after `gaps` were read. */
export function recordWatermark(volume: Volume, pool: string, gaps: Gap[], watermark: Watermark): void {
  writeRecord(volume, `marks/${pool}.json`, { gapIds: gaps.map(({ id }) => id), watermark });
}
