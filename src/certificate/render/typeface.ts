import { createRequire } from 'node:module';
import { type Font, openSync } from 'fontkit';
import { legible } from './page.js';

const { resolve } = createRequire(import.meta.url);

/** An embeddable font, and the breaking of text into lines that it can draw. */
export class Typeface {
  readonly file: string;
  readonly #font: Font;
  readonly #widths = new Map<string, number>();

  constructor(name: string) {
    this.file = resolve(`dejavu-fonts-ttf/ttf/${name}.ttf`);
    this.#font = openSync(this.file) as Font;
  }

  /** Breaks after a space, slash or hyphen where that wastes little, and else anywhere. No character is dropped. */
  wrap(text: string, size: number, width: number): string[] {
    const drawable = legible(text, (codePoint) => this.#font.hasGlyphForCodePoint(codePoint));
    const units = drawable.match(/\\u\{\w+\}|\\\\|./gsu) ?? [];
    const lines = [];
    for (let start = 0; start < units.length;) {
      let [end, used, lastBreak] = [start, 0, 0];
      for (; end < units.length; end++) {
        used += size * this.#widthOf(units[end]!);
        if (used > width && end > start) break;
        if (/^[ /-]$/.test(units[end]!) && used > width / 3) lastBreak = end + 1;
      }
      if (end < units.length && lastBreak > 0) end = lastBreak;
      lines.push(units.slice(start, end).join(''));
      start = end;
    }
    return lines;
  }

  #widthOf(unit: string): number {
    const width = this.#widths.get(unit) ?? this.#font.layout(unit).advanceWidth / this.#font.unitsPerEm;
    this.#widths.set(unit, width);
    return width;
  }
}
