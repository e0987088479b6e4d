import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { hasCode, KrangError, messageOf } from '../base/errors.js';
import { fromStored } from '../base/stored.js';
import { counted, someOf } from '../base/text.js';
import { type Certificate, certificateSchema } from '../certificate/certificate.js';
import { TrustedKeys } from '../certificate/keys.js';
import { breaksInChain, hasRepeatedKeys, type Link, linkOf, objectionsTo } from '../certificate/verify.js';
import { type JsonOption, settingsOf } from './context.js';
import { print, printJson } from './output.js';

interface Options extends JsonOption {
  keys?: string;
  chain?: boolean;
  from?: string;
}

interface Finding {
  file: string;
  job: string | null;
  verdict: Certificate['verdict'] | 'invalid';
  isValid: boolean;
  earlierCopies?: Certificate['earlierCopies'];
  objections: string[];
}

const LARGEST_CERTIFICATE = 256 * 1024 * 1024;

export function verifyCommand(program: Command): void {
  program
    .command('verify')
    .description('check certificates offline, against trusted public keys')
    .argument('<files...>', 'JSON certificates, or folders of them')
    .option('--keys <folder>', 'written by krang nodes keys (default: the trustedKeys setting)')
    .option('--chain', 'also require that none is missing (always so for a folder)')
    .option('--from <number>', 'the number at which that chain starts (default: 1)')
    .option('--json', 'print JSON')
    .addHelpText(
      'after',
      '\nExamples:\n  krang verify certificate.json --keys keys/\n  hdfs dfs -get /.shred/chain && krang verify chain/',
    )
    .action(run);
}

function run(paths: string[], { keys: keyFolder, chain, from = '1', json }: Options, command: Command): void {
  if (!/^[1-9]\d*$/.test(from)) throw new KrangError('USAGE', `--from: expected a certificate's number, got ${from}`);
  const keys = new TrustedKeys(keyFolder ?? settingsOf(command).trustedKeys);
  const files = paths.flatMap(filesAt);
  const isChain = chain || paths.some((path) => statSync(path).isDirectory());
  const links: Link[] = [];
  const findings = files.map((file) => examine(file, keys, links));
  const breaks = isChain ? breaksInChain(links, Number(from)) : [];

  if (json) printJson(findings.length === 1 && !isChain ? findings[0] : { certificates: findings, breaks });
  else
    print(
      ...findings.map(describe),
      ...(isChain && breaks.length === 0
        ? [`the chain of ${counted(links.length, 'certificate')} is unbroken`]
        : breaks),
    );
  const faults = [...findings.flatMap(({ objections }) => objections), ...breaks];
  if (faults.length > 0) throw new KrangError('REFUSED', `not verified: ${someOf(faults, 1)}`);
  const incomplete = findings.length === 1 && !isChain && findings[0]!.verdict === 'incomplete';
  if (incomplete)
    throw new KrangError('REFUSED', 'the certificate is genuine, and says that the erasure is incomplete');
}

function filesAt(path: string): string[] {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new KrangError('NOT_FOUND', `${path} does not exist; give the file that krang certificate printed`);
  if (!stats.isDirectory()) return [path];
  const names = readdirSync(path, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.json'));
  if (names.length === 0) throw new KrangError('NOT_FOUND', `${path} holds no .json file`);
  return names.sort().map((name) => join(path, name));
}

function examine(file: string, keys: TrustedKeys, links: Link[]): Finding {
  try {
    if (statSync(file).size > LARGEST_CERTIFICATE)
      throw new KrangError('DAMAGED', `${file} is too large to be a certificate`);
    const text = new TextDecoder().decode(readFileSync(file));
    const certificate = fromStored(certificateSchema, text, file);
    const { job, verdict, earlierCopies } = certificate;
    const objections = objectionsTo(certificate, keys);
    if (hasRepeatedKeys(text)) objections.push('a field stands in it twice, and only the last is signed');
    if (objections.length > 0) return { file, job, verdict: 'invalid', isValid: false, objections };
    links.push(linkOf(certificate));
    return { file, job, verdict, isValid: true, earlierCopies, objections };
  } catch (error) {
    if (!hasCode(error, 'DAMAGED')) throw error;
    return { file, job: null, verdict: 'invalid', isValid: false, objections: [messageOf(error)] };
  }
}

function describe({ file, job, verdict, earlierCopies, objections }: Finding): string {
  if (objections.length > 0) return `${file}: NOT VALID: ${someOf(objections)}`;
  return `${file}: valid; job ${job} is ${verdict}, earlier copies ${earlierCopies}`;
}
