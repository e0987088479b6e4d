import {
  createHash,
  createPrivateKey,
  createPublicKey,
  generateKeyPairSync,
  type KeyObject,
  sign,
  verify,
} from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import canonicalize from 'canonicalize';
import { KrangError, messageOf, unlessMissing } from '../base/errors.js';
import { FORMAT_VERSION } from '../base/stored.js';
import type { Signer } from '../coord/report.js';

export interface Signed {
  signer: Signer;
  signature: string;
}

/** Signed into each document, so that one kind can never pass for the other. */
export type Purpose = 'receipt' | 'certificate';

/** A node's Ed25519 key. It is made on the node, and only its public half leaves. */
export class NodeKey {
  readonly publicPem: string;
  readonly #key: KeyObject;
  readonly #fingerprint: string;

  constructor(stateDir: string) {
    const file = join(stateDir, 'node.key');
    const pem = unlessMissing(() => readFileSync(file, 'utf8')) ?? createKeyFile(file);
    try {
      this.#key = createPrivateKey(pem);
    } catch (error) {
      throw new KrangError(
        'DAMAGED',
        `${file} is not a private key (${messageOf(error)}); restore it, or remove it for a new one`,
      );
    }
    this.publicPem = createPublicKey(this.#key).export({ type: 'spki', format: 'pem' }).toString();
    this.#fingerprint = fingerprintOf(createPublicKey(this.#key));
  }

  sign<Body extends object>(purpose: Purpose, node: Omit<Signer, 'key'>, body: Body): Body & Signed {
    const content = { ...body, signer: { ...node, key: this.#fingerprint } };
    return { ...content, signature: sign(null, signedBytes(purpose, content), this.#key).toString('base64') };
  }
}

/** Public keys in files named `<node uuid>.<anything>.pem`. A key vouches only for the node in its file's name. */
export class TrustedKeys {
  readonly #keys = new Map<string, KeyObject>();

  constructor(readonly folder: string) {
    try {
      for (const name of readdirSync(folder).filter((name) => name.endsWith('.pem'))) {
        const key = createPublicKey(readFileSync(join(folder, name)));
        this.#keys.set(`${name.split('.')[0]} ${fingerprintOf(key)}`, key);
      }
    } catch (error) {
      const remedy = 'name the folder that krang nodes keys wrote, with --keys or trustedKeys';
      throw new KrangError('SETTINGS', `cannot read the trusted keys in ${folder}: ${messageOf(error)}; ${remedy}`);
    }
  }

  /** Why the document is not to be believed, if it is not. */
  objectionTo(purpose: Purpose, { signature, ...content }: Signed): string | undefined {
    const { node, name, key: fingerprint } = content.signer;
    const key = this.#keys.get(`${node} ${fingerprint}`);
    if (!key)
      return `the ${purpose} of ${name} is signed with key ${fingerprint}, which ${this.folder} does not hold for node ${node}`;
    const bytes = Buffer.from(signature, 'base64');
    // Base64 decoding skips stray characters, so an edited signature could still give the right bytes.
    const isValid = bytes.toString('base64') === signature && verify(null, signedBytes(purpose, content), key, bytes);
    return isValid ? undefined : `the ${purpose} of ${name} was changed after it was signed`;
  }
}

/** Returns the file's name. A node's earlier keys stay, so that its earlier certificates still verify. */
export function saveTrustedKey(folder: string, node: string, pem: string): string {
  const name = `${encodeURIComponent(node)}.${fingerprintOf(createPublicKey(pem))}.pem`;
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, name), pem);
  return name;
}

/** RFC 8785, so that the spacing and key order of a file do not matter. */
export function canonicalBytes(value: object): Buffer {
  return Buffer.from(canonicalize(value) ?? '');
}

function signedBytes(purpose: Purpose, content: object): Buffer {
  return Buffer.concat([Buffer.from(`krang ${purpose} ${FORMAT_VERSION}\n`), canonicalBytes(content)]);
}

function fingerprintOf(key: KeyObject): string {
  return createHash('sha256')
    .update(key.export({ type: 'spki', format: 'der' }))
    .digest('hex')
    .slice(0, 32);
}

function createKeyFile(file: string): string {
  const pem = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
  writeFileSync(`${file}.tmp`, pem, { mode: 0o600, flush: true });
  renameSync(`${file}.tmp`, file);
  return pem;
}
