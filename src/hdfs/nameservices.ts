import { KrangError } from '../base/errors.js';
import type { Settings } from '../base/settings.js';
import { HadoopConfig } from './hadoop-config.js';

export interface Nameservice {
  name: string;
  /** Every form in which an `hdfs://` URI may name it. */
  authorities: string[];
  /** The HTTP address of each of its NameNodes. */
  urls: string[];
  isSecure: boolean;
  /** Set to `fs.defaultFS` if that is none of the cluster's nameservices, as with ViewFs or a router. */
  foreignDefault?: string;
}

/** The cluster's nameservices, with the default file system first. */
export function readNameservices(settings: Settings['hdfs']): [Nameservice, ...Nameservice[]] {
  const config = new HadoopConfig(settings.confDir);
  const isSecure = (settings.auth ?? config.get('hadoop.security.authentication')?.toLowerCase()) === 'kerberos';
  const defaultFs = config.get('fs.defaultFS') ?? config.get('fs.default.name') ?? 'file:///';
  const home = /^hdfs:\/\/([^/]+)/.exec(defaultFs)?.[1];
  const names = config.list('dfs.internal.nameservices', config.get('dfs.nameservices'));
  const all = (names.length > 0 ? names : [undefined]).map((name) => ({ ...describe(config, name, home), isSecure }));
  const named = all.find((nameservice) => home !== undefined && isNamed(nameservice, home));
  const first = named ?? all[0]!;
  if (settings.namenodes) return [{ ...first, urls: settings.namenodes }];
  if (all.some(({ urls }) => urls.length === 0)) {
    const remedy = 'set hdfs.confDir (or HADOOP_CONF_DIR), or list them in hdfs.namenodes';
    throw new KrangError('SETTINGS', `no NameNode address in ${settings.confDir}; ${remedy}`);
  }
  const foreignDefault = named || defaultFs.startsWith('file:') ? undefined : defaultFs;
  return [{ ...first, foreignDefault }, ...all.filter((nameservice) => nameservice !== first)];
}

export function chooseNameservice(all: [Nameservice, ...Nameservice[]], authority?: string): Nameservice {
  const known = all.map(({ name }) => name).join(', ');
  if (authority === undefined) {
    const { foreignDefault } = all[0];
    if (foreignDefault === undefined) return all[0];
    // The same plain path would mean one file to `hdfs dfs` and another here.
    const remedy = `add --nameservice with one of: ${known}`;
    throw new KrangError('USAGE', `fs.defaultFS is ${foreignDefault}, not a nameservice of this cluster; ${remedy}`);
  }
  const found = all.find((nameservice) => isNamed(nameservice, authority));
  if (found) return found;
  throw new KrangError('USAGE', `${authority} is not a nameservice of this cluster; expected one of: ${known}`);
}

function isNamed({ authorities }: Nameservice, authority: string): boolean {
  const normal = (text: string): string => text.toLowerCase().replace(/:8020$/, '');
  return authorities.some((known) => normal(known) === normal(authority));
}

function describe(config: HadoopConfig, name: string | undefined, home?: string): Omit<Nameservice, 'isSecure'> {
  const namenodes = name === undefined ? [] : config.list(`dfs.ha.namenodes.${name}`);
  const suffixes = namenodes.length > 0 ? namenodes.map((id) => `.${name}.${id}`) : [name ? `.${name}` : ''];
  const [scheme, port] = config.get('dfs.http.policy')?.toUpperCase().includes('HTTPS')
    ? ['https', 9871]
    : ['http', 9870];
  const authorities = name === undefined ? (home ? [home] : []) : [name];
  const urls = [];
  for (const suffix of suffixes) {
    const setting = (key: string): string | undefined =>
      config.get(`dfs.namenode.${key}${suffix}`, config.get(`dfs.namenode.${key}`));
    const rpc = setting('rpc-address') ?? home;
    if (rpc) authorities.push(rpc);
    // A wildcard says where the NameNode listens. Its RPC address says how to reach it.
    const address = (setting(`${scheme}-address`) ?? `0.0.0.0:${port}`).replace(
      /^0\.0\.0\.0/,
      rpc?.replace(/:\d+$/, '') ?? '',
    );
    if (!address.startsWith(':')) urls.push(`${scheme}://${address}`);
  }
  return { name: authorities[0] ?? 'default', authorities, urls };
}
