/** A reply that is JSON already. */
export class Serialised {
  constructor(readonly json: Buffer) {}
}
