import { randomBytes } from 'node:crypto';
import { createReadStream } from 'node:fs';

const MARK_BYTES = 32;

/** Data that can be recognised on a raw disk: one random mark, over and over. */
export class MarkedData {
  readonly #mark = Buffer.from(randomBytes(MARK_BYTES / 2).toString('hex'));

  content(bytes: number): Buffer {
    return Buffer.alloc(bytes, this.#mark);
  }

  /** Marks start on multiples of their length in a file, and so on the disk: none lies across two chunks. */
  async bytesIn(images: string[]): Promise<number> {
    let marks = 0;
    for (const image of images) {
      for await (const chunk of createReadStream(image, { highWaterMark: 8 * 2 ** 20 }) as AsyncIterable<Buffer>) {
        for (let at = chunk.indexOf(this.#mark); at !== -1; at = chunk.indexOf(this.#mark, at + MARK_BYTES)) marks++;
      }
    }
    return marks * MARK_BYTES;
  }
}
