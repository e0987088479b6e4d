import { ignoring } from '../base/errors.js';
import { JobFolder } from '../coord/job-folder.js';
import type { Store } from '../coord/store.js';
import { type Certificate, type CertificateBody, certificateSchema, hashOf } from './certificate.js';

const CERTIFICATE_FILE = 'certificate.json';
const PER_FOLDER = 1000;

type Sign = (content: Omit<Certificate, 'signer' | 'signature'>) => Certificate;

export function readCertificate(folder: JobFolder): Promise<Certificate | undefined> {
  return folder.store.read(`${folder.path}/${CERTIFICATE_FILE}`, certificateSchema).catch(ignoring('NOT_FOUND'));
}

/**
 * Gives a job its one certificate, as the next of the nameservice's chain. A link is created once, and is copied to
 * its job before the next is made, so neither a crash nor a second leader can give a job two or fork the chain.
 */
export async function appendToChain(store: Store, body: CertificateBody, sign: Sign): Promise<Certificate> {
  for (;;) {
    const head = await readHead(store);
    if (head) await deliver(store, head);
    const folder = await JobFolder.find(store, body.job);
    const existing = head?.job === body.job ? head : folder && (await readCertificate(folder));
    if (existing) return existing;
    const sequence = (head?.chain.sequence ?? 0) + 1;
    const certificate = sign({ ...body, chain: { sequence, previous: head ? hashOf(head) : null } });
    const group = store.path('chain', String(Math.floor(sequence / PER_FOLDER)).padStart(6, '0'));
    await store.hdfs.makeFolder(group, '700');
    if (await store.create(`${group}/${String(sequence).padStart(9, '0')}.json`, certificate)) {
      await deliver(store, certificate);
      return certificate;
    }
  }
}

/** Oldest first. */
export async function* readChain(store: Store): AsyncGenerator<{ path: string; certificate: Certificate }> {
  for (const group of await pathsIn(store, store.path('chain'))) {
    for (const path of await pathsIn(store, group))
      yield { path, certificate: await store.read(path, certificateSchema) };
  }
}

async function readHead(store: Store): Promise<Certificate | undefined> {
  for (const group of (await pathsIn(store, store.path('chain'))).reverse()) {
    const last = (await pathsIn(store, group)).at(-1);
    if (last) return store.read(last, certificateSchema);
  }
  return undefined;
}

/** A job leaves the active folder only with its certificate, so one that is not there needs none. */
async function deliver(store: Store, certificate: Certificate): Promise<void> {
  const { path } = new JobFolder(store, certificate.job);
  const isDue = (await store.hdfs.status(path)) && !(await store.hdfs.status(`${path}/${CERTIFICATE_FILE}`));
  if (isDue) await store.create(`${path}/${CERTIFICATE_FILE}`, certificate);
}

async function pathsIn(store: Store, folder: string): Promise<string[]> {
  return (await store.hdfs.list(folder)).map(({ pathSuffix }) => `${folder}/${pathSuffix}`);
}
