import bytes from 'bytes';
import ms from 'ms';

/** Milliseconds in `90s`, `15m`, `4 hours`. A bare number has no meaning that all users share, so it is not one. */
export function parseDuration(text: string): number | undefined {
  return /^\d+(\.\d+)? *[a-z]+$/i.test(text) ? ms(text as ms.StringValue) : undefined;
}

/** Bytes in `512MiB`, `2G`, `100 MB` or a bare number. As in Hadoop's settings, every unit is a power of 1024. */
export function parseSize(text: string): number | undefined {
  const match = /^(\d+(?:\.\d+)?) *(?:([kmgtp])i?)?b?$/i.exec(text);
  return match ? (bytes.parse(`${match[1]}${match[2] ?? ''}b`) ?? undefined) : undefined;
}
