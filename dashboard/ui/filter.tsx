import type { VNode } from "preact";
import { useId } from "preact/hooks";
import { folderName } from "../format.ts";

type Option = [value: string, text: string];

interface FilterProps {
  title: string;
  chosen?: string;
  /** What choosing none is called. */
  none?: string;
  options: Option[];
  link(value: string): string;
}

export function Filter({ title, chosen = "", none = "All", options, link }: FilterProps): VNode {
  const id = useId();
  const choose = (value: string): void => {
    location.hash = link(value);
  };
  // A link may name a value that the hub does not list.
  const all = new Map([[chosen, chosen], ["", none], ...options]);
  return (
    <div class="field">
      <label for={id}>{title}</label>
      <select id={id} value={chosen} onChange={(event) => choose(event.currentTarget.value)}>
        {[...new Set(["", ...options.map(([value]) => value), chosen])].map((value) => (
          <option key={value} value={value}>
            {all.get(value)}
          </option>
        ))}
      </select>
    </div>
  );
}

export function repoOptions(repos: string[]): Option[] {
  const namesDiffer = new Set(repos.map(folderName)).size === repos.length;
  return repos.map((repo) => [repo, namesDiffer ? folderName(repo) : repo]);
}
