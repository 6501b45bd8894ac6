/**
 * Owned paths. Glob libraries can match a path but cannot say whether two patterns share one, and both answers must
 * come from one rule: a path is scored by asking whether it overlaps the claim.
 */
import { LIMITS } from "./limits.ts";

const ANY_RUN = Symbol("any run");
const ANY_ONE = Symbol("any one");
type Pattern<T> = readonly (T | typeof ANY_RUN)[];
type Segment = Pattern<string | typeof ANY_ONE>;

const hasWildcard = (text: string): boolean => /[*?]/.test(text);

export function normalisePath(typed: string): string {
  const segments = typed.trim().split(/[\\/]/);
  return segments.filter((segment) => segment !== "" && segment !== ".").join("/") || "**";
}

/** Why a typed path cannot be claimed, or null if it can. */
export function pathProblem(typed: string): string | null {
  const segments = normalisePath(typed).split("/");
  if (typed.trim() === "") return "is empty";
  if (/\p{Cc}/u.test(typed.trim())) return "holds a control character";
  if (/^([\\/]|[A-Za-z]:[\\/]|~[\\/])/.test(typed.trim())) return "is absolute; give it from the repository's root";
  if (segments.includes("..")) return 'holds ".."; give it from the repository\'s root';
  if (segments.some((segment) => segment.toLowerCase() === ".git")) return "is inside .git, which no lane may own";
  return null;
}

/** Whether one sequence fits both patterns. */
function intersects<T>(left: Pattern<T>, right: Pattern<T>, meet: (a: T, b: T) => boolean): boolean {
  let reachedAbove: boolean[] = [];
  for (let i = 0; i <= left.length; i++) {
    const reached: boolean[] = [];
    for (let j = 0; j <= right.length; j++) {
      const a = left[i - 1];
      const b = right[j - 1];
      reached[j] =
        (i === 0 && j === 0) ||
        (reachedAbove[j] === true && (a === ANY_RUN || right[j] === ANY_RUN)) ||
        (reached[j - 1] === true && (b === ANY_RUN || left[i] === ANY_RUN)) ||
        (reachedAbove[j - 1] === true && a !== ANY_RUN && b !== ANY_RUN && meet(a as T, b as T));
    }
    if (!reached.includes(true)) return false;
    reachedAbove = reached;
  }
  return reachedAbove[right.length] === true;
}

function segmentsMeet(left: Segment, right: Segment): boolean {
  return intersects(left, right, (a, b) => a === b || a === ANY_ONE || b === ANY_ONE);
}

function compileSegment(text: string): Segment {
  return [...text].map((char) => (char === "*" ? ANY_RUN : char === "?" ? ANY_ONE : char));
}

/** `**` inside a segment (`src/**.ts`) crosses folders too, so such a claim stands for several whole-segment ones. */
function expandSegment(text: string): Pattern<Segment>[] {
  if (text === "**") return [[ANY_RUN]];
  const at = text.indexOf("**");
  if (at < 0) return [[compileSegment(text)]];
  const head = `${text.slice(0, at)}*`;
  const tail = text.slice(at).replace(/^\*+/, "");
  const within = expandSegment(head + tail);
  const across = expandSegment(`*${tail}`).map((rest): Pattern<Segment> => [compileSegment(head), ANY_RUN, ...rest]);
  return [...within, ...across];
}

/** Each `**` inside a segment doubles the work, so a claim may hold only a few. */
export function inlineGlobstars(claim: string): number {
  return claim.split("/").reduce((sum, text) => sum + (text === "**" ? 0 : text.split(/\*{2,}/).length - 1), 0);
}

function compile(claim: string): Pattern<Segment>[] {
  const texts = claim.normalize("NFC").split("/");
  // A plain path may be a folder, and `src/**` is what lies under src, not a file named src.
  if (!hasWildcard(claim)) texts.push("**");
  else if (texts.at(-1) === "**") texts.push("*");
  return texts.reduce<Pattern<Segment>[]>(
    (heads, text) => heads.flatMap((head) => expandSegment(text).map((tail) => [...head, ...tail])),
    [[]],
  );
}

function anyIntersect(left: Pattern<Segment>[], right: Pattern<Segment>[]): boolean {
  return left.some((a) => right.some((b) => intersects(a, b, segmentsMeet)));
}

/** The folder that everything a claim matches lies under, as "a/b/"; "" for the whole repository. */
export function claimRoot(claim: string): string {
  return /^(?:[^*?/]+\/)*/.exec(`${claim.normalize("NFC")}/`)?.[0] ?? "";
}

/** A root and every folder above it. Two claims can overlap only if one's root is on the other's trail. */
export function claimTrail(claim: string): string[] {
  const root = claimRoot(claim);
  return ["", ...[...root.matchAll(/\//g)].map((slash) => root.slice(0, slash.index + 1))];
}

/** What any path of the claim ends with, which tells most claims with one root apart at a glance. */
const endingOf = (claim: string): string =>
  hasWildcard(claim) ? (/[^*?/]*$/.exec(claim.normalize("NFC"))?.[0] ?? "") : "";

function prepare(claim: string): { claim: string; root: string; ending: string; patterns: Pattern<Segment>[] } {
  return { claim, root: claimRoot(claim), ending: endingOf(claim), patterns: compile(claim) };
}

export function firstOverlap(mine: readonly string[], theirs: readonly string[]): [string, string] | null {
  const others = theirs.map(prepare);
  for (const own of mine.map(prepare)) {
    const hit = others.find(
      ({ root, ending, patterns }) =>
        (root.startsWith(own.root) || own.root.startsWith(root)) &&
        (ending.endsWith(own.ending) || own.ending.endsWith(ending)) &&
        anyIntersect(own.patterns, patterns),
    );
    if (hit) return [own.claim, hit.claim];
  }
  return null;
}

export const claimsOverlap = (left: string, right: string): boolean => firstOverlap([left], [right]) !== null;

export function ownerOf(claims: readonly string[]): (path: string) => boolean {
  const compiled = claims.map(prepare);
  return (path) => {
    const name = path.normalize("NFC");
    const literal = [name.split("/").map((segment): Segment => [...segment])];
    return compiled.some(({ root, patterns }) => `${name}/`.startsWith(root) && anyIntersect(patterns, literal));
  };
}

/** The narrowest claim within the limits that owns all these files: the files themselves, or else their folders. */
export function claimFor(paths: readonly string[]): string[] {
  const trails = paths.map((path) => {
    // A name with a wildcard in it would be read as a pattern, so its folder is claimed.
    const plain = /^(?:[^*?/]+(?:\/|$))*/.exec(path)?.[0] ?? "";
    return (plain.length > LIMITS.pathLength ? plain.slice(0, plain.lastIndexOf("/", LIMITS.pathLength) + 1) : plain)
      .split("/")
      .filter(Boolean);
  });
  const deepest = trails.reduce((most, trail) => Math.max(most, trail.length), 0);
  for (let depth = deepest; ; depth--) {
    const claims = new Set(trails.map((trail) => trail.slice(0, depth).join("/") || "**"));
    if (claims.size <= LIMITS.ownedPaths) return [...claims];
  }
}
