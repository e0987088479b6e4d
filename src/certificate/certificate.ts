import { createHash } from 'node:crypto';
import { z } from 'zod';
import { count, timestamp } from '../base/stored.js';
import { VERSION } from '../base/version.js';
import type { Assessment } from '../coord/assess.js';
import { jobIdSchema } from '../coord/job-id.js';
import type { MappedJob } from '../coord/job.js';
import { reportSchema, signerSchema } from '../coord/report.js';
import { type Paths, pathsSchema } from '../coord/request.js';
import { retirementSchema } from '../coord/roster.js';
import { canonicalBytes } from './keys.js';

const clusterSchema = z.strictObject({ id: z.string(), nameservice: z.string(), pool: z.string() });

export const certificateSchema = z.strictObject({
  job: jobIdSchema,
  verdict: z.enum(['erased', 'incomplete']),
  problems: z.array(z.string()),
  earlierCopies: z.enum(['covered', 'unknown']),
  requester: z.string(),
  reason: z.string().optional(),
  cluster: clusterSchema,
  times: z.strictObject({ requested: timestamp, deleted: timestamp, closed: timestamp }),
  /** As the requester stated them. Everything else comes from the NameNode and the nodes. */
  paths: pathsSchema,
  data: z.strictObject({ files: count, bytes: count, blocks: count, blocksDigest: z.string() }),
  sanitization: z.strictObject({
    scope: z.string(),
    technique: z.string(),
    verification: z.string(),
    tool: z.string(),
  }),
  risks: z.array(z.string()),
  receipts: z.array(reportSchema),
  retirements: z.array(retirementSchema),
  /** `previous` is the hash of the certificate before, so that a removed one is noticed. */
  chain: z.strictObject({ sequence: count, previous: z.string().nullable() }),
  signer: signerSchema,
  signature: z.string(),
});

export type Certificate = z.output<typeof certificateSchema>;
export type Cluster = z.output<typeof clusterSchema>;
export type CertificateBody = Omit<Certificate, 'chain' | 'signer' | 'signature'>;

const SANITIZATION = {
  scope: 'Partial sanitization in the sense of NIST SP 800-88: these files only, not the media that held them.',
  technique: 'Each block and checksum file was overwritten in place with random data, then unlinked.',
  verification:
    'Read back past the page cache, with the extents compared before and after. "sample" reads the first sector, ' +
    'the last, and one in every 4 MiB. "full" adds a pass of zeros and reads everything.',
  tool: `Krang ${VERSION}`,
};

const RISKS = [
  'Flash and remapped sectors: a drive, RAID controller or virtual disk may keep old contents where no write reaches.',
  'NameNode metadata: names, owners and attributes remain in edit logs, images and audit logs.',
  'Filesystem reserves: a scrub cannot reach the few spare blocks that XFS keeps in each allocation group.',
  'Backups and other copies: storage snapshots, other clusters, other HDFS files, caches, swap and client disks are not covered.',
];

const EARLIER_COPIES_RISK =
  'Earlier copies: on volumes marked "unknown", replicas that HDFS freed before the job may remain in free space.';

export function draftCertificate(
  job: MappedJob,
  assessment: Assessment,
  paths: Paths,
  cluster: Cluster,
  closed: string,
): CertificateBody {
  const problems = [...job.problems, ...assessment.problems];
  const volumes = assessment.answers.flatMap(({ volumes }) => volumes);
  const isCovered = problems.length === 0 && volumes.every(({ earlierCopies }) => earlierCopies === 'covered');
  const { files, bytes, blocks, digest } = job.map;
  return {
    job: job.id,
    verdict: problems.length === 0 ? 'erased' : 'incomplete',
    problems,
    earlierCopies: isCovered ? 'covered' : 'unknown',
    requester: job.owner,
    reason: job.reason,
    cluster,
    times: { requested: job.requestedAt, deleted: job.deletedAt!, closed },
    paths,
    data: { files, bytes, blocks, blocksDigest: digest },
    sanitization: SANITIZATION,
    risks: isCovered ? RISKS : [...RISKS, EARLIER_COPIES_RISK],
    receipts: assessment.answers,
    retirements: assessment.retirements,
  };
}

export function hashOf(certificate: Certificate): string {
  return createHash('sha256').update(canonicalBytes(certificate)).digest('hex');
}
