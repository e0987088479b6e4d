import { printable } from '../base/text.js';
import { inform } from './output.js';

const BAR_WIDTH = 24;

/** One line that is redrawn on a terminal. Elsewhere, a line for each change of text. */
export class Progress {
  #text = '';

  update(fraction: number, text: string): void {
    const { stderr } = process;
    if (stderr.isTTY) {
      const filled = Math.round(BAR_WIDTH * fraction);
      const line = `[${'#'.repeat(filled)}${'-'.repeat(BAR_WIDTH - filled)}] ${Math.floor(100 * fraction)}% ${printable(text)}`;
      stderr.write(`\r${line.slice(0, (stderr.columns || 80) - 1)}\x1b[K`);
    } else if (text !== this.#text) inform(text);
    this.#text = text;
  }

  end(): void {
    if (process.stderr.isTTY && this.#text) process.stderr.write('\r\x1b[K');
  }
}
