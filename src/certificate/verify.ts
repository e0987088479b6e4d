import { type Certificate, hashOf } from './certificate.js';
import type { TrustedKeys } from './keys.js';

export interface Link {
  job: string;
  pool: string;
  sequence: number;
  previous: string | null;
  hash: string;
}

/** Everything that is wrong with a certificate. The closing node's word is not taken for what the others must sign. */
export function objectionsTo(certificate: Certificate, keys: TrustedKeys): string[] {
  const objections = [keys.objectionTo('certificate', certificate)];
  const isErased = certificate.verdict === 'erased';
  for (const receipt of certificate.receipts) {
    const { name } = receipt.signer;
    objections.push(keys.objectionTo('receipt', receipt));
    if (receipt.job !== certificate.job || receipt.blocksDigest !== certificate.data.blocksDigest) {
      objections.push(`the receipt of ${name} is for another job or other blocks`);
    }
    const isUnfinished = receipt.volumes.some(
      ({ pending, waitingFor, problems }) => pending + waitingFor.length + problems.length > 0,
    );
    if (isErased && (isUnfinished || receipt.round.kind !== 'confirm'))
      objections.push(`the receipt of ${name} does not show an erasure`);
    if (
      certificate.earlierCopies === 'covered' &&
      receipt.volumes.some(({ earlierCopies }) => earlierCopies !== 'covered')
    ) {
      objections.push(`the receipt of ${name} does not cover earlier copies`);
    }
  }
  if (
    isErased &&
    (certificate.receipts.length === 0 || certificate.problems.length + certificate.retirements.length > 0)
  ) {
    objections.push('it says erased without evidence from every node');
  }
  return objections.filter((objection) => objection !== undefined);
}

/** `JSON.parse` keeps the last of two equal keys, while a reader believes the first. */
export function hasRepeatedKeys(json: string): boolean {
  const keysIn = (text: string): number =>
    text
      .replace(/\\./g, '')
      .replace(/"[^"]*"/g, '')
      .split(':').length;
  return keysIn(json) !== keysIn(JSON.stringify(JSON.parse(json)));
}

export function linkOf(certificate: Certificate): Link {
  return { job: certificate.job, pool: certificate.cluster.pool, ...certificate.chain, hash: hashOf(certificate) };
}

/** Where certificates that should form unbroken chains from number `first`, one for each nameservice, do not. */
export function breaksInChain(links: Link[], first: number): string[] {
  const breaks = [];
  const last = new Map<string, Link>();
  for (const link of links.toSorted((one, other) => one.sequence - other.sequence)) {
    const before = last.get(link.pool);
    const expected = before ? before.sequence + 1 : first;
    if (link.hash === before?.hash) continue;
    if (link.sequence > expected) {
      const range =
        link.sequence - 1 > expected
          ? `certificates ${expected} to ${link.sequence - 1} are`
          : `certificate ${expected} is`;
      breaks.push(`${range} missing before job ${link.job}`);
    } else if (before && link.previous !== before.hash)
      breaks.push(`job ${link.job} does not follow job ${before.job} in the chain`);
    last.set(link.pool, link);
  }
  return breaks;
}
