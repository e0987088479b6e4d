import { counted, formatBytes } from '../../base/text.js';
import { type Evidence, type Report, total } from '../../coord/report.js';
import { type Certificate, hashOf } from '../certificate.js';
import type { Cell, Page, Part } from './page.js';

/** The page of a certificate. It says nothing that the signed original does not, apart from how to read it. */
export function layOut(certificate: Certificate): Page {
  const { job, cluster, problems, retirements, risks, receipts, signer } = certificate;
  return {
    title: 'Certificate of file erasure',
    subtitle: `Job ${job}, nameservice ${cluster.nameservice}`,
    parts: [
      verdictOf(certificate),
      ...section('Problems', numbered('Problem', problems)),
      ...section(
        'Retired without evidence',
        table(
          { 'Node or volume': 30, By: 14, At: 22, Reason: 34 },
          retirements.map(({ id, by, at, reason }) => [id, by, timeOf(at), reason]),
        ),
      ),
      ...section('Request', [requestOf(certificate)]),
      ...section('Sanitization', [sanitizationOf(certificate)]),
      ...section('Remaining risks', risks.map(paragraph)),
      ...section('For the organisation to complete', [signOff()]),
      ...section('Paths, as stated by the requester', pathsOf(certificate)),
      ...section(
        'Evidence from each volume',
        table(
          { 'Node and volume': 29, Medium: 21, Overwritten: 25, 'Earlier copies': 25 },
          receipts.flatMap(volumeRows),
        ),
      ),
      ...section(
        'Signed receipts',
        table(
          { Node: 38, Reported: 26, 'Key fingerprint': 36 },
          receipts.map(({ signer, at, round }) => [
            [signer.name, signer.node],
            [timeOf(at), `round ${round.number} (${round.kind})`],
            signer.key,
          ]),
        ),
      ),
      ...section('Chain and signature', [
        fields(
          ['Position in the chain', `Number ${certificate.chain.sequence} of this nameservice`],
          ['SHA-256 of this one', hashOf(certificate)],
          ['SHA-256 of the one before', certificate.chain.previous ?? 'None: this is the first'],
          ['Signed by', `${signer.name} (node ${signer.node})`],
          ['Key fingerprint', signer.key],
          ['Signature (Ed25519)', certificate.signature],
        ),
      ]),
      ...section('How to verify', [
        paragraph(
          'This page is not signed, and making it checked no signature. The signed original is the JSON certificate, ' +
            'which is attached to the PDF form. Take the public keys from a source that you trust.',
        ),
        fields(
          ['Get the original', `krang certificate ${job} > certificate.json`],
          ['Get the keys', 'krang nodes keys --out keys'],
          ['Check it, offline', 'krang verify certificate.json --keys keys'],
        ),
        paragraph(
          'In names, a character that cannot be shown appears as a backslash, u and its Unicode number. A real backslash is doubled.',
        ),
      ]),
    ],
  };
}

function verdictOf({ verdict, earlierCopies, data, receipts, problems }: Certificate): Part {
  const volumes = receipts.flatMap((receipt) => receipt.volumes);
  const unknown = volumes.filter((volume) => volume.earlierCopies === 'unknown').length;
  const isGood = verdict === 'erased';
  return {
    kind: 'verdict',
    isGood,
    title: isGood ? 'Erased' : 'Incomplete: erasure is not proven',
    lines: [
      `Deleted from HDFS: ${counted(data.files, 'file')}, ${formatBytes(data.bytes)}.`,
      `Overwritten and read back: ${counted(total(volumes, 'replicas'), 'replica')}, ${formatBytes(total(volumes, 'bytes'))}. ` +
        `Evidence from ${counted(volumes.length, 'volume')} on ${counted(receipts.length, 'node')}.`,
      ...(isGood
        ? []
        : [`Some of the data may remain on the disks: see the ${counted(problems.length, 'problem')} below.`]),
      earlierCopies === 'covered'
        ? 'Earlier copies: covered. Replicas that HDFS had freed before the job were overwritten too.'
        : `Earlier copies: unknown${unknown > 0 ? ` on ${counted(unknown, 'volume')}` : ''}. Replicas that HDFS had freed before the job may remain in free space.`,
    ],
  };
}

function requestOf({ requester, reason, times, cluster, data }: Certificate): Part {
  return fields(
    ['Requester', requester],
    ['Reason, as stated', reason ?? 'None given'],
    ['Requested', timeOf(times.requested)],
    ['Deleted from HDFS', timeOf(times.deleted)],
    ['Closed', timeOf(times.closed)],
    ['Data', `${counted(data.files, 'file')}, ${counted(data.blocks, 'block')}, ${counted(data.bytes, 'byte')}`],
    ['SHA-256 of the block list', data.blocksDigest],
    ['Media source', [`HDFS cluster ${cluster.id}`, `Block pool ${cluster.pool}`]],
  );
}

function sanitizationOf({ sanitization, receipts }: Certificate): Part {
  const tools = receipts.flatMap(({ volumes }) => volumes.flatMap(({ methods }) => methods.map(({ tool }) => tool)));
  return fields(
    ['Method', sanitization.scope],
    ['Technique', sanitization.technique],
    ['Tool and version', [sanitization.tool, ...new Set(tools)].join('; ')],
    ['Verification method', sanitization.verification],
    ['Media', 'Type, model and serial number are listed with the evidence from each volume.'],
  );
}

function signOff(): Part {
  const pairs = [
    ['Media maker', 'Property number'],
    ['Classification before', 'Classification after'],
    ['Media destination', 'Backups'],
    ['Validation (accept or reject)', 'Concurrence'],
    ['Name', 'Title'],
    ['Place', 'Contact'],
    ['Date', 'Signature'],
  ];
  return { kind: 'table', widths: [24, 28, 20, 28], rows: pairs.map((pair) => pair.flatMap((label) => [label, null])) };
}

function pathsOf({ paths }: Certificate): Part[] {
  const source =
    'The blocks came from the NameNode and the evidence from the nodes; these names came from the request.';
  if (Array.isArray(paths)) return [paragraph(source), ...numbered('Path', paths)];
  return [
    paragraph(`${source} They are hidden: each line is the SHA-256 of the salt, as text, followed by a path.`),
    fields(['Salt', paths.salt]),
    ...numbered('Hash', paths.sha256),
  ];
}

function volumeRows({ signer, volumes, absent }: Report): Cell[][] {
  return [
    ...volumes.map((volume) => [
      [signer.name, volume.dir, volume.storageId],
      mediumLines(volume),
      workLines(volume),
      [volume.earlierCopies, volume.earlierCopiesReason ?? []].flat(),
    ]),
    ...absent.map(({ dir, reason }) => [[signer.name, dir], 'Absent', `Not searched: ${reason}`, '']),
  ];
}

function mediumLines({ medium }: Evidence): string[] {
  return [
    `${medium.filesystem} on ${medium.device}`,
    `Type: ${medium.media}`,
    `Model: ${medium.model ?? 'not reported'}`,
    `Serial: ${medium.serial ?? 'not reported'}`,
    ...(medium.unfit ? [`Unfit: ${medium.unfit}`] : []),
  ];
}

function workLines({ replicas, bytes, pins, pending, methods, waitingFor, problems }: Evidence): string[] {
  return [
    `${counted(replicas, 'replica')}, ${counted(bytes, 'byte')}`,
    `${counted(pins, 'file')} pinned, ${pending} left`,
    ...methods.flatMap(({ tool, passes, verification }) => [
      tool,
      `${counted(passes, 'pass', 'passes')}, ${verification} read-back`,
    ]),
    ...waitingFor.map((text) => `Waiting for ${text}`),
    ...problems.map((text) => `Problem: ${text}`),
  ];
}

function section(heading: string, parts: Part[]): Part[] {
  return parts.length > 0 ? [{ kind: 'heading', text: heading }, ...parts] : [];
}

function paragraph(text: string): Part {
  return { kind: 'paragraph', text };
}

function fields(...rows: [label: string, value: Cell][]): Part {
  return { kind: 'table', widths: [24, 76], rows };
}

function table(widthByTitle: Record<string, number>, rows: Cell[][]): Part[] {
  if (rows.length === 0) return [];
  return [{ kind: 'table', widths: Object.values(widthByTitle), header: Object.keys(widthByTitle), rows }];
}

function numbered(title: string, items: string[]): Part[] {
  return table(
    { 'No.': 8, [title]: 92 },
    items.map((item, index) => [String(index + 1), item]),
  );
}

function timeOf(timestamp: string): string {
  return `${timestamp.slice(0, 10)} ${timestamp.slice(11, 19)} UTC`;
}
