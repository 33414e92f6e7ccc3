import { crc32 } from 'node:zlib';
import { crc32c } from '@node-rs/crc32';

/**
 * A set of addresses that keeps 64 bits of each, since a Set of ten million would take a gigabyte.
 * Among ten million, the chance that any of ten million others is taken for one is 1 in 200,000.
 */
export class KeySet {
  /** Pairs of hashes. A pair of zeros is a free slot. */
  #slots = new Uint32Array(2048);
  #size = 0;

  has(key: string): boolean {
    return this.#size > 0 && !this.#isFree(this.#slotOf(crc32(key), crc32c(key)));
  }

  /** True if it is new. */
  add(key: string): boolean {
    if (!this.#put(crc32(key), crc32c(key))) return false;
    if (++this.#size > this.#slots.length * 0.35) this.#grow();
    return true;
  }

  #put(first: number, second: number): boolean {
    const at = this.#slotOf(first, second);
    if (!this.#isFree(at)) return false;
    this.#slots[at] = first;
    this.#slots[at + 1] = second;
    return true;
  }

  #slotOf(first: number, second: number): number {
    const slots = this.#slots;
    let at = (Math.imul(first, 0x9e3779b1) >>> Math.clz32(slots.length - 1)) & ~1;
    while (!this.#isFree(at) && (slots[at] !== first || slots[at + 1] !== second)) at = (at + 2) % slots.length;
    return at;
  }

  #isFree(at: number): boolean {
    return this.#slots[at] === 0 && this.#slots[at + 1] === 0;
  }

  #grow(): void {
    const old = this.#slots;
    this.#slots = new Uint32Array(old.length * 2);
    for (let at = 0; at < old.length; at += 2) {
      if (old[at] || old[at + 1]) this.#put(old[at] as number, old[at + 1] as number);
    }
  }
}
