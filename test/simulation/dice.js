/** A seeded xorshift generator. A run takes thousands of small decisions, too many to have fast-check make each. */
export class Dice {
  #state;

  constructor(seed) {
    this.#state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  }

  below(limit) {
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return Math.floor(((this.#state >>> 0) / 2 ** 32) * limit);
  }

  oneIn(count) {
    return this.below(count) === 0;
  }

  pick(items) {
    return items[this.below(items.length)];
  }

  /** Picks an item with a chance in proportion to its `speed`. */
  weighted(items) {
    let rest = this.below(items.reduce((sum, { speed }) => sum + speed, 0));
    return items.find(({ speed }) => (rest -= speed) < 0);
  }

  /** Races need one party to be much slower than another, for a whole run. */
  speed() {
    return this.pick([1, 4, 4, 16]);
  }
}
