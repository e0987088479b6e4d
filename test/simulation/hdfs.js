const BLOCK_LENGTH = 10;
const REPLICATION = 2;

/** What the NameNode knows and the DataNodes do, down to the links of each inode. */
export class Hdfs {
  files = [];
  snapshot = [];
  /** `plain` keeps a second link in `previous/`, and `rolling` moves deleted replicas to `trash/`. */
  upgrade;
  #counter = 0;

  constructor(world) {
    this.world = world;
  }

  watermark() {
    const id = this.#nextId();
    return { fileId: id, blockId: id, stamp: id };
  }

  knows(block) {
    return this.snapshot.includes(block) || (!block.file.isDeleted && block.file.blocks.includes(block));
  }

  knownBlocks() {
    return [
      ...new Set([...this.snapshot, ...this.files.flatMap(({ isDeleted, blocks }) => (isDeleted ? [] : blocks))]),
    ];
  }

  createFile(blockCount) {
    const file = { id: this.#nextId(), blocks: [], writers: 0, isDeleted: false };
    this.files.push(file);
    while (blockCount-- > 0) this.addBlock(file);
    return file;
  }

  addBlock(file) {
    const { dice, volumes } = this.world;
    const id = this.#nextId();
    const block = { id, file, stamp: id, length: BLOCK_LENGTH, locations: new Set(), bornAt: this.world.now() };
    for (let count = 0; count < REPLICATION; count++) {
      const volume = dice.pick(volumes.filter((one) => one.isServing && !isOnNode(block, one.node)));
      volume?.create({ ...block, block }, 'current');
      if (volume) block.locations.add(volume);
    }
    file.blocks.push(block);
  }

  deleteFile(file) {
    file.isDeleted = true;
    this.forget(file.blocks);
  }

  /** Orders the deletion of those blocks that nothing holds any more. */
  forget(blocks) {
    for (const block of blocks.filter((one) => !this.knows(one))) {
      for (const volume of block.locations) this.invalidate(volume.replicaOf(block));
    }
  }

  invalidate(inode) {
    inode.block.locations.delete(inode.volume);
    if (!inode.volume.deletions.includes(inode)) inode.volume.deletions.push(inode);
  }

  /** Appends to or truncates a block. A DataNode first copies a file that has other links, and one that is away misses it. */
  resize(block, change) {
    Object.assign(block, { stamp: this.#nextId(), length: block.length + change });
    for (const volume of block.locations) {
      if (!volume.isServing) {
        block.locations.delete(volume);
        continue;
      }
      const old = volume.replicaOf(block);
      const inode = old.links.size > 1 ? volume.create(old, 'current') : old;
      if (inode !== old) volume.unlink(old, 'current');
      Object.assign(inode, { stamp: block.stamp, length: block.length });
      inode.hasLostTail ||= change < 0;
      if (change < 0) volume.recordGap();
    }
  }

  /** Yields wherever time passes. The sender has its file open until the receiver has made its own. */
  *copy(source, target, isMove) {
    const { block, volume } = source;
    source.readers++;
    yield;
    const hasIt = target.inodes.some(
      (one) => one.block === block && (one.links.has('current') || one.links.has('tmp')),
    );
    const copy = volume.isServing && target.isServing && !hasIt && target.create(source, 'tmp');
    source.readers--;
    if (!copy) return;
    copy.origin = { source, wasLinked: source.links.size > 0 };
    yield;
    // A DataNode empties tmp/ when it starts.
    if (!target.isServing) return void target.leftovers.push(copy);
    if (this.world.dice.oneIn(6)) return target.unlink(copy, 'tmp');
    target.relink(copy, 'tmp', 'current');
    this.#admit(copy);
    if (isMove && block.locations.has(target) && block.locations.has(volume)) this.invalidate(volume.replicaOf(block));
  }

  /** A storage's first report after a restart passes over blocks that the NameNode does not know. */
  blockReport(volume, isFirst = false) {
    if (!volume.isServing) return;
    for (const inode of volume.leftovers.splice(0)) volume.unlink(inode, 'tmp');
    for (const inode of volume.withLink('current')) if (!isFirst || this.knows(inode.block)) this.#admit(inode);
  }

  /** The NameNode gives up on a volume: it forgets its replicas, and the deletions that it had ordered there. */
  loseVolume(volume) {
    if (volume.isServing) return;
    for (const block of this.knownBlocks()) block.locations.delete(volume);
    volume.deletions = [];
  }

  /** One unlink by a DataNode, if it has any to do. */
  work(volume) {
    const inode = volume.deletions.shift();
    if (inode && this.upgrade === 'rolling') volume.relink(inode, 'current', 'trash');
    else if (inode) volume.unlink(inode, 'current');
    else for (const name of ['previous', 'trash']) for (const old of volume.withLink(name)) volume.unlink(old, name);
  }

  hasWork(volume) {
    const isLeftOver = ({ links }) => links.has('previous') || links.has('trash');
    return volume.isServing && (volume.deletions.length > 0 || (!this.upgrade && volume.inodes.some(isLeftOver)));
  }

  #admit(inode) {
    const { block, volume, stamp } = inode;
    if (!this.knows(block) || stamp !== block.stamp) this.invalidate(inode);
    else if (!volume.deletions.includes(inode)) block.locations.add(volume);
  }

  #nextId() {
    return String(++this.#counter);
  }
}

function isOnNode(block, node) {
  return node.volumes.some((volume) => block.locations.has(volume));
}
