import { POOL } from './disk.js';
import { checkOverwrite } from './invariants.js';

/** A volume's Shredder: the order of `overwritePins`, with the product's own safety rule deciding. */
export class Shredder {
  stuck = {};
  isPaused = false;
  /** `retry`: the next overwrite fails and the pin is kept. `give up`: it is let go, on record. */
  failure;
  #work;

  constructor(world, volume) {
    Object.assign(this, { world, volume, speed: world.dice.speed() });
  }

  get isReady() {
    return !this.isPaused && this.volume.isServing && this.volume.inodes.some((inode) => this.#isDue(inode));
  }

  step() {
    this.#work ??= this.#erase(this.world.dice.pick(this.volume.inodes.filter((inode) => this.#isDue(inode))));
    if (this.#work.next().done) this.#work = undefined;
  }

  crash() {
    [this.#work, this.stuck] = [undefined, {}];
  }

  /** A pin that was spared is tried again once anything has changed. */
  #isDue({ links, sparedAt }) {
    return links.has('released') && sparedAt !== this.world.changes + this.volume.node.changes;
  }

  *#erase(inode) {
    const { world, volume, failure } = this;
    const opened = { isFile: true, links: inode.links.size, isOpenElsewhere: () => inode.readers > 0 };
    const reason = world.product.reasonToSpare(opened);
    if (reason) {
      world.reached.add(`spared: ${reason}`);
      this.stuck[inode.pinName] = reason;
      inode.sparedAt = world.changes + volume.node.changes;
      return;
    }
    yield;
    this.failure = undefined;
    if (failure === 'retry') {
      this.stuck[inode.pinName] = 'shred failed';
      return;
    }
    checkOverwrite(world, inode);
    inode[failure ? 'hasFailed' : 'isOverwritten'] = true;
    if (failure) volume.recordGap();
    yield;
    volume.receipts.push({ pool: POOL, pin: inode.pinName, bytes: inode.length, problem: failure, at: world.now() });
    yield;
    volume.unlink(inode, 'released');
    delete this.stuck[inode.pinName];
  }
}
