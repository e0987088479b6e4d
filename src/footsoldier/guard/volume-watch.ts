import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { unlessMissing } from '../../base/errors.js';
import { entriesOf } from '../../volume/files.js';
import { type FolderEvent, IN, Inotify } from '../../volume/inotify.js';
import { parseReplicaName, type ReplicaFile } from '../../volume/layout.js';
import type { Volume } from '../../volume/volume.js';

export type PoolFile = ReplicaFile & { pool: string };

/** What happens to a volume's replica files. */
export interface ReplicaListener {
  /** Met on a walk. */
  existing(file: PoolFile): void;
  created(file: PoolFile): void;
  /** `from` is the path before, unless that lay in a folder that was not watched yet. */
  moved(file: PoolFile, from: string | undefined): void;
  /** A finalized file was written to or shortened. */
  modified(file: PoolFile): void;
  deleted(file: PoolFile): void;
  /** `age` is how long the folder was there before it was watched, in milliseconds. */
  folderCreated(path: string, age: number): void;
  /** The events so far are all told. */
  flush(): void;
  /** Every folder is watched, after a time in which events may have been missed. */
  walked(): void;
  /** The last call. `isClean` if no event was missed up to now. */
  close(isClean: boolean): void;
}

const CHANGES = IN.CREATE | IN.MOVED_FROM | IN.MOVED_TO | IN.DELETE;
const WALK_SLICE_MS = 5;
const READS_PER_TURN = 64;

/** Watches every folder below a volume's `current/`, and walks them at the start and after lost events. */
export class VolumeWatch {
  readonly inotify = new Inotify();
  isUnmounted = false;
  readonly #root: string;
  readonly #folders = new Map<number, string>();
  #departure: { cookie: number; path: string }[] = [];
  #walk: Generator<void> | undefined;

  constructor(
    readonly volume: Volume,
    readonly listener: ReplicaListener,
  ) {
    this.#root = join(volume.dir, 'current');
    this.#walk = this.#watchTree(this.#root);
  }

  get isWalking(): boolean {
    return this.#walk !== undefined;
  }

  /** Handles the events that are waiting, then walks on for a moment. Returns false if more events are waiting. */
  turn(): boolean {
    let reads = 0;
    for (let events; reads < READS_PER_TURN && (events = this.inotify.read()).length > 0; reads++) {
      for (const event of events) this.#handle(event);
      if (this.isUnmounted) return true;
      this.listener.flush();
    }
    for (const end = performance.now() + WALK_SLICE_MS; this.#walk && performance.now() < end;) {
      if (!this.#walk.next().done) continue;
      this.#walk = undefined;
      this.listener.walked();
    }
    this.listener.flush();
    return reads < READS_PER_TURN;
  }

  close(isClean: boolean): void {
    const wasWalking = this.isWalking;
    this.#walk?.return(undefined);
    this.inotify.close();
    if (!this.isUnmounted) this.listener.close(isClean && !wasWalking);
  }

  #handle({ watch, mask, cookie, name }: FolderEvent): void {
    if (mask & IN.UNMOUNT) this.isUnmounted = true;
    if (mask & IN.IGNORED) this.#folders.delete(watch);
    if (mask & IN.OVERFLOW) {
      this.#walk?.return(undefined);
      this.#walk = this.#watchTree(this.#root);
    }
    const folder = this.#folders.get(watch);
    if (folder === undefined || name === '' || this.isUnmounted) return;
    const path = `${folder}/${name}`;
    if (mask & IN.ISDIR) return mask & (IN.CREATE | IN.MOVED_TO) ? this.#newFolder(path, mask) : undefined;
    const file = this.#fileAt(path, name);
    if (!file) return;
    if (mask & IN.CREATE) this.listener.created(file);
    else if (mask & IN.DELETE) this.listener.deleted(file);
    else if (mask & IN.MODIFY) this.listener.modified(file);
    else if (mask & IN.MOVED_FROM) this.#departure = [{ cookie, path }, ...this.#departure.slice(0, 63)];
    else this.listener.moved(file, this.#departure.find((departure) => departure.cookie === cookie)?.path);
  }

  #newFolder(path: string, mask: number): void {
    Array.from(this.#watchTree(path));
    const stats = mask & IN.CREATE ? lstatSync(path, { throwIfNoEntry: false }) : undefined;
    if (stats) this.listener.folderCreated(path, Date.now() - (stats.birthtimeMs || stats.ctimeMs));
  }

  /** A folder is watched before it is listed, so that a file shows up in one or the other. */
  *#watchTree(folder: string): Generator<void> {
    // Clients write in rbw/ all the time. In finalized/, only a truncate changes a file.
    const mask = folder.includes('/finalized', this.#root.length) ? CHANGES | IN.MODIFY : CHANGES;
    const watch = unlessMissing(() => this.inotify.watch(folder, mask));
    if (watch === undefined) return;
    this.#folders.set(watch, folder);
    for (const entry of entriesOf(folder)) {
      const path = `${folder}/${entry.name}`;
      const file = entry.isFile() ? this.#fileAt(path, entry.name) : undefined;
      if (file) this.listener.existing(file);
      else if (entry.isDirectory()) yield* this.#watchTree(path);
      yield;
    }
  }

  #fileAt(path: string, name: string): PoolFile | undefined {
    const replica = parseReplicaName(name);
    const pool = path.slice(this.#root.length + 1, path.indexOf('/', this.#root.length + 1));
    return replica && pool.startsWith('BP-') ? { ...replica, path, pool } : undefined;
  }
}
