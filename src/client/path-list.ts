import { createReadStream } from 'node:fs';
import { KrangError, messageOf } from '../base/errors.js';
import { tooLarge } from '../coord/inventory.js';
import { LIMITS } from '../coord/request.js';

/** One path a line, or with `isNullSeparated` one before each NUL byte. `-` is standard input. */
export async function readPathList(file: string, isNullSeparated: boolean): Promise<string[]> {
  const chunks: Buffer[] = [];
  let size = 0;
  let text: string;
  try {
    for await (const chunk of (file === '-' ? process.stdin : createReadStream(file)) as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      if ((size += chunk.length) > LIMITS.requestBytes) throw tooLarge('bytes of paths', LIMITS.requestBytes);
    }
    text = new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
  } catch (error) {
    if (error instanceof KrangError) throw error;
    throw new KrangError(
      'USAGE',
      `cannot read ${file}: ${messageOf(error)}; expected a UTF-8 file with one path a line`,
    );
  }
  if (isNullSeparated) return text.split('\0').filter(Boolean);
  if (text.includes('\0')) throw new KrangError('USAGE', `${file} holds NUL bytes; save it as UTF-8, or add --null`);
  // Spaces are legal at either end of a name, so only lines that hold nothing else are dropped.
  return text.split(/\r\n|\r|\n/).filter((line) => line.trim() !== '');
}
