import { ignoring } from '../base/errors.js';
import { shared } from '../base/pace.js';
import { now } from '../base/stored.js';
import { listDataNodes } from '../hdfs/jmx.js';
import type { Watermark } from './age.js';
import {
  buildRoster,
  type Registration,
  registrationSchema,
  type Retirement,
  retirementSchema,
  type Roster,
} from './roster.js';
import { FolderCache, type Store } from './store.js';

/** The nodes and volumes that have ever had an agent, and those that an administrator has given up on. */
export class Register {
  /** Fresh for each caller. All of a leader's jobs share the reading, which is heavy on a large cluster. */
  readonly roster = shared(() => this.#readRoster(), 4);
  readonly #registrations: FolderCache<Registration>;
  readonly #retirements: FolderCache<Retirement>;

  constructor(readonly store: Store) {
    this.#registrations = new FolderCache(store, registrationSchema);
    this.#retirements = new FolderCache(store, retirementSchema);
  }

  async #readRoster(): Promise<Roster> {
    const [listed, registrations, retirements] = await Promise.all([
      listDataNodes(this.store.hdfs.namenodes),
      this.#registrations.readAll(this.store.path('nodes')),
      this.#retirements.readAll(this.store.path('retired')),
    ]);
    return buildRoster(listed, registrations, retirements);
  }

  read(uuid: string): Promise<Registration | undefined> {
    return this.store.read(this.#pathOf(uuid), registrationSchema).catch(ignoring('NOT_FOUND'));
  }

  write(registration: Registration): Promise<void> {
    return this.store.replace(this.#pathOf(registration.uuid), registration);
  }

  /** The moment of the node's latest registration. */
  watermarkOf(uuid: string): Promise<Watermark> {
    return this.store.watermarkOf(this.#pathOf(uuid));
  }

  async retire(id: string, reason: string): Promise<void> {
    await this.#writeRetirement({ id, reason, by: await this.store.hdfs.user(), at: now() });
  }

  /** A retired node that serves without an agent receives new files, so its retirement must come to cover those. */
  async extendRetirements(): Promise<void> {
    if ((await this.#retirements.readAll(this.store.path('retired'))).length === 0) return;
    const { members, retirements } = await this.roster();
    for (const { id, state } of members) {
      const retirement = retirements.get(id);
      if (retirement && state === 'live') await this.#writeRetirement(retirement);
    }
  }

  /** For a node or volume that is back: it can receive new files, which its retirement says it never held. */
  async reinstate(ids: string[]): Promise<string[]> {
    const { hdfs } = this.store;
    const retired = new Set((await hdfs.list(this.store.path('retired'))).map(({ pathSuffix }) => pathSuffix));
    const back = ids.filter((id) => retired.has(retirementFile(id)));
    for (const id of back) await hdfs.remove(this.store.path('retired', retirementFile(id)), { recursive: false });
    return back;
  }

  async #writeRetirement(retirement: Omit<Retirement, 'watermark'>): Promise<void> {
    const { hdfs } = this.store;
    const probe = this.store.temporaryPath();
    await hdfs.write(probe, 'watermark', '600');
    const watermark = await this.store.watermarkOf(probe);
    await hdfs.remove(probe, { recursive: false });
    await this.store.replace(this.store.path('retired', retirementFile(retirement.id)), { ...retirement, watermark });
  }

  #pathOf(uuid: string): string {
    return this.store.path('nodes', `${uuid}.json`);
  }
}

function retirementFile(id: string): string {
  return `${encodeURIComponent(id)}.json`;
}
