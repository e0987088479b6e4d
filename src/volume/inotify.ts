import { closeSync, constants, readSync } from 'node:fs';
import { ignoring } from '../base/errors.js';
import { checked, libc } from './libc.js';

export const IN = {
  MODIFY: 0x2,
  MOVED_FROM: 0x40,
  MOVED_TO: 0x80,
  CREATE: 0x100,
  DELETE: 0x200,
  UNMOUNT: 0x2000,
  OVERFLOW: 0x4000,
  IGNORED: 0x8000,
  ISDIR: 0x40000000,
} as const;

export interface FolderEvent {
  watch: number;
  mask: number;
  /** The two halves of a rename share it. */
  cookie: number;
  name: string;
}

const O_CLOEXEC = 0x80000;
const POLLIN = 1;
const EVENT_SIZE = 16;

const init = libc.func('int inotify_init1(int flags)');
const addWatch = libc.func('int inotify_add_watch(int fd, const char *path, uint32_t mask)');
const poll = libc.func('int poll(void *fds, unsigned long count, int timeout)');

/** `fs.watch` hides lost events and the kind of each change, and the guard's honesty rests on both. */
export class Inotify {
  readonly fd = checked(init(constants.O_NONBLOCK | O_CLOEXEC), 'inotify_init');
  readonly #buffer = Buffer.alloc(256 * 1024);

  /** Watching a folder again, also under a new name, gives the same number. */
  watch(folder: string, mask: number): number {
    return checked(addWatch(this.fd, folder, mask), `watching ${folder} (see fs.inotify.max_user_watches)`);
  }

  read(): FolderEvent[] {
    let size: number;
    try {
      size = readSync(this.fd, this.#buffer);
    } catch (error) {
      return ignoring('EAGAIN')(error) ?? [];
    }
    const events = [];
    for (let at = 0; at < size; at += EVENT_SIZE + this.#buffer.readUInt32LE(at + 12)) {
      const start = at + EVENT_SIZE;
      events.push({
        watch: this.#buffer.readInt32LE(at),
        mask: this.#buffer.readUInt32LE(at + 4),
        cookie: this.#buffer.readUInt32LE(at + 8),
        name: this.#buffer.readUInt32LE(at + 12)
          ? this.#buffer.toString('utf8', start, this.#buffer.indexOf(0, start))
          : '',
      });
    }
    return events;
  }

  close(): void {
    closeSync(this.fd);
  }
}

/** Blocks the thread until one of the queues has events, or for `milliseconds`. */
export function waitForEvents(queues: Inotify[], milliseconds: number): void {
  const entries = Buffer.alloc(8 * (queues.length + 1));
  queues.forEach(({ fd }, index) => {
    entries.writeInt32LE(fd, 8 * index);
    entries.writeInt16LE(POLLIN, 8 * index + 4);
  });
  poll(entries, queues.length, milliseconds);
}
