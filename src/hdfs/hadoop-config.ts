import { readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { XMLParser } from 'fast-xml-parser';
import { KrangError, messageOf, unlessMissing } from '../base/errors.js';

interface ConfigurationXml {
  configuration?: {
    property?: { name?: string; value?: string; final?: string }[];
    include?: { href?: string }[];
  };
}

const MOST_EXPANSIONS = 20;
const parser = new XMLParser({
  parseTagValue: false,
  removeNSPrefix: true,
  htmlEntities: true,
  ignoreAttributes: (name) => !['href', 'name', 'value'].includes(name),
  attributeNamePrefix: '',
  isArray: (name) => name === 'property' || name === 'include',
});

/** core-site.xml and hdfs-site.xml, read as Hadoop reads them: includes, `final` and `${variables}`. */
export class HadoopConfig {
  readonly #values = new Map([['hadoop.tmp.dir', '/tmp/hadoop-${user.name}']]);
  readonly #final = new Set<string>();

  constructor(readonly directory: string) {
    for (const name of ['core-site.xml', 'hdfs-site.xml']) this.#load(join(directory, name), 0);
  }

  get(name: string, fallback?: string): string | undefined {
    let value = this.#values.get(name) || fallback;
    for (let round = 0; value?.includes('${') && round < MOST_EXPANSIONS; round++) {
      value = value.replace(/\$\{([^${}\s]+)\}/g, (whole, variable: string) => this.#variable(variable) ?? whole);
    }
    return value;
  }

  list(name: string, fallback?: string): string[] {
    const items = this.get(name, fallback)?.split(',') ?? [];
    return items.map((item) => item.trim()).filter(Boolean);
  }

  #variable(name: string): string | undefined {
    const environment = /^env\.(\w+)(?::?-(.*))?$/.exec(name);
    if (environment) return process.env[environment[1]!] || environment[2];
    return name === 'user.name' ? userInfo().username : this.#values.get(name);
  }

  #load(file: string, depth: number): void {
    const { include = [], property = [] } = this.#parse(file).configuration || {};
    if (depth > MOST_EXPANSIONS) throw new KrangError('SETTINGS', `${file} includes itself; correct the file`);
    for (const { href } of include) if (href) this.#load(resolve(dirname(file), href), depth + 1);
    for (const { name, value, final } of property) {
      if (name === undefined || typeof value !== 'string' || this.#final.has(name)) continue;
      this.#values.set(name, value);
      if (final === 'true') this.#final.add(name);
    }
  }

  #parse(file: string): ConfigurationXml {
    try {
      const text = unlessMissing(() => new TextDecoder().decode(readFileSync(file)));
      return text === undefined ? {} : (parser.parse(text, true) as ConfigurationXml);
    } catch (error) {
      throw new KrangError('SETTINGS', `cannot read ${file}: ${messageOf(error)}; correct the file or hdfs.confDir`);
    }
  }
}
