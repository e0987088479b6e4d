import { z } from 'zod';
import { KrangError, messageOf } from './errors.js';

/** The version of every format that Krang stores, in HDFS and on volumes. */
export const FORMAT_VERSION = 1;

export const timestamp = z.iso.datetime();
/** Block ids, inode ids and generation stamps need all 64 bits, so they are never numbers. */
export const longId = z.string().regex(/^-?\d{1,20}$/);
export const count = z.int().min(0);

export function now(): string {
  return new Date().toISOString();
}

export function toStored(value: object): string {
  return `${JSON.stringify({ version: FORMAT_VERSION, ...value })}\n`;
}

export function fromStored<Value>(schema: z.ZodType<Value>, text: string, name: string): Value {
  let parsed: { version?: unknown } | null;
  try {
    parsed = JSON.parse(text) as typeof parsed;
  } catch (error) {
    throw new KrangError('DAMAGED', `${name} is damaged: ${messageOf(error)}`);
  }
  const { version, ...content } = parsed ?? {};
  if (version !== FORMAT_VERSION) {
    const found = JSON.stringify(version) ?? 'none';
    throw new KrangError('DAMAGED', `${name} has format version ${found}, and this Krang reads ${FORMAT_VERSION}`);
  }
  const result = schema.safeParse(content);
  if (result.success) return result.data;
  const issue = result.error.issues[0]!;
  throw new KrangError('DAMAGED', `${name} is damaged: ${issue.path.join('.')}: ${issue.message}`);
}
