import { PASSWORD } from "../../domain/app/recording.ts";
import { hiding } from "../../domain/app/variables.ts";
import { readRecord, writeRecord } from "../records.ts";

const MOST_VALUES = 200;

interface Value {
  name: string;
  value: string;
  isSecret: boolean;
}

/** The values that a lane's flows have been given. They are kept as long as its cookies, since a page may show them. */
export class HiddenValues {
  private values: Value[];

  /** With no file, they are forgotten with this. */
  constructor(private readonly file: string | null) {
    this.values = (file && readRecord<Value[]>(file)) || [];
  }

  add(name: string, value: string, isSecret: boolean): void {
    const known = this.values.find((each) => each.value === value);
    if (known && (known.isSecret || !isSecret)) return;
    this.values = [...this.values.filter((each) => each !== known), { name, value, isSecret }].slice(-MOST_VALUES);
    if (this.file) writeRecord(this.file, this.values);
  }

  /** Gives what was typed into a password field a variable's name: the one that it came by, else one of its own. */
  addPassword(value: string): string {
    const isTaken = (name: string): boolean => this.values.some((each) => each.name === name);
    let fresh = PASSWORD;
    for (let number = 2; isTaken(fresh); number++) fresh = `${PASSWORD}_${number}`;
    const name = this.values.find((each) => each.value === value)?.name ?? fresh;
    this.add(name, value, true);
    return name;
  }

  hider(which: "secrets" | "all"): (text: string) => string {
    const chosen = this.values.filter(({ isSecret }) => isSecret || which === "all");
    return hiding(chosen.map(({ name, value }) => [name, value]));
  }
}
