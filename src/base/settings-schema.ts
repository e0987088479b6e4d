import cron from 'node-cron';
import { z } from 'zod';
import { parseDuration, parseSize } from './units.js';

function withUnit(parse: (text: string) => number | undefined, expected: string): z.ZodType<number, string | number> {
  return z.union([z.string(), z.number()], `expected ${expected}`).transform((value, context) => {
    const parsed = parse(String(value).trim());
    if (parsed !== undefined && parsed > 0) return parsed;
    context.addIssue(`expected ${expected}`);
    return z.NEVER;
  });
}

function parseShare(text: string): number | undefined {
  const percent = /^(\d{1,2}(?:\.\d+)?) ?%$/.exec(text)?.[1];
  return percent === undefined ? undefined : Number(percent) / 100;
}

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

/** A heading whose keys are all commented out reads as null in YAML. */
function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  return z.preprocess((value) => value ?? {}, z.strictObject(shape)).prefault({});
}

/** Takes a YAML list or, as Hadoop's own settings are written, one comma-separated string. */
function listOf<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  const split = (value: unknown): unknown => (typeof value === 'string' ? value.trim().split(/\s*,\s*/) : value);
  return z.preprocess(split, z.array(item).min(1, 'expected at least one entry'));
}

const duration = withUnit(parseDuration, 'a duration with a unit, such as 30s, 15m or 4h');
const size = withUnit(parseSize, 'a size such as 100MiB');
const share = withUnit(parseShare, 'a percentage below 100%, such as 85%');
const absolutePath = z
  .string()
  .regex(/^\//, 'expected an absolute path')
  .transform((path) => path.replace(/\/+/g, '/').replace(/(.)\/$/, '$1'));
const guardMode = z.preprocess(
  (value) => (typeof value === 'boolean' ? (value ? 'on' : 'off') : value),
  z.enum(['on', 'off', 'report']),
);

const window = z.strictObject({
  start: z.string().refine((text) => cron.validate(text), 'expected a cron expression such as "0 1 * * *"'),
  length: duration,
  timeZone: z.string().refine(isTimeZone, 'expected a time zone such as Europe/Berlin').optional(),
});

export const settingsSchema = z.strictObject({
  hdfs: section({
    confDir: absolutePath.default(() => process.env.HADOOP_CONF_DIR ?? '/etc/hadoop/conf'),
    namenodes: listOf(z.url({ protocol: /^https?$/, error: 'expected a URL such as http://nn1:9870' })).optional(),
    auth: z.enum(['simple', 'kerberos']).optional(),
    caFile: absolutePath.optional(),
    command: z.string().default('hdfs'),
    timeout: duration.prefault('60s'),
  }),
  zookeeper: section({
    servers: listOf(z.string().regex(/^[^\s/,]+:\d+$/, 'expected host:port')).optional(),
    root: absolutePath.default('/krang'),
    sessionTimeout: duration.prefault('20s'),
  }),
  store: absolutePath.refine((path) => path !== '/', 'expected a folder below /').default('/.shred'),
  protected: z.array(absolutePath).default(['/hbase', '/apps/hbase', '/system']),
  trustedKeys: absolutePath.default('/etc/krang/keys'),
  log: section({
    level: z.enum(['debug', 'info', 'warning', 'error']).default('info'),
    syslog: z
      .string()
      .regex(/^(off|\/.+)$/, 'expected the path of a socket, or off')
      .default('/dev/log'),
    facility: z
      .string()
      .regex(/^(user|daemon|auth|local[0-7])$/, 'expected user, daemon, auth or local0 to local7')
      .default('daemon'),
  }),
  agent: section({
    stateDir: absolutePath.default('/var/lib/krang'),
    poll: duration.prefault('10m'),
    recheck: duration.prefault('1m'),
    blockReportAfter: duration.prefault('2m'),
    address: z
      .string()
      .regex(/^\S+:\d+$/, 'expected ip:port')
      .optional(),
    keytab: absolutePath.optional(),
    principal: z.string().optional(),
  }),
  shredder: section({
    windows: z
      .preprocess((value) => (value === 'always' ? [{ start: '0 * * * *', length: '2h' }] : value), z.array(window))
      .prefault([{ start: '0 1 * * *', length: '5h' }]),
    passes: z.int().min(1).max(35).default(1),
    verify: z.enum(['sample', 'full']).default('sample'),
    processes: z.int().min(1).max(32).optional(),
    bandwidth: size.optional(),
  }),
  guard: section({
    mode: guardMode.default('on'),
    volumes: z.record(absolutePath, guardMode).default({}),
    highWater: share.prefault('85%'),
    sweep: duration.prefault('6h'),
  }),
  scrub: section({
    bandwidth: size.prefault('100MiB'),
    headroom: share.prefault('20%'),
  }),
});

/** Durations are in milliseconds, sizes in bytes and shares between 0 and 1. */
export type Settings = z.output<typeof settingsSchema>;
export type ShredWindow = z.output<typeof window>;
export type GuardMode = z.output<typeof guardMode>;
