import { getSystemErrorName } from 'node:util';
import koffi from 'koffi';

export const libc = koffi.load('libc.so.6');
export const ioctl = libc.func('int ioctl(int fd, unsigned long request, void *argument)');

/** Turns a C function's -1 into an error with a `code`, as Node's own calls give. */
export function checked(result: unknown, call: string): number {
  if (result !== -1) return result as number;
  const code = getSystemErrorName(-koffi.errno());
  throw Object.assign(new Error(`${code}: ${call} failed`), { code });
}

/** Direct I/O needs memory that starts on a sector boundary, which Node's buffers do not promise. */
export function alignedBuffer(size: number, alignment: number): Buffer {
  const buffer = Buffer.allocUnsafeSlow(size + alignment);
  const start = alignment - Number(koffi.address(buffer) % BigInt(alignment));
  return buffer.subarray(start, start + size);
}
