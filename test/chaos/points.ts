/** Named points inside activities, reached from outside: by a wrapper around git, and by the jobs themselves. */
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { shellWord } from "../../activities/agent/git-shim.ts";
import { locate } from "../support/programs.ts";
import { scratchDir } from "../support/scratch.ts";
import { puppetCommand } from "./puppets.ts";

const GIT_COMMANDS = ["read-tree", "add", "write-tree", "commit-tree", "update-ref", "merge-tree"];

export const POINTS = [
  ...GIT_COMMANDS.flatMap((command) => [`before git ${command}`, `after git ${command}`]),
  ...["agent", "checker", "check", "setup"].flatMap((role) => [`${role} start`, `${role} exit`]),
];

export class Points {
  /** To go first on the hub's PATH. */
  readonly bin = join(scratchDir(), "bin");
  private readonly flags = scratchDir();
  private armed: { point: string; spring(): void } | null = null;

  /** A point is armed while a file of its name exists. Only one git can remove that file, and that one reports. */
  wrapGit(port: number): void {
    const git = shellWord(locate("git") ?? "git");
    const wrapper = `#!/bin/sh
for word; do
  if [ "$is_value" ]; then is_value=; continue; fi
  case $word in -C|-c) is_value=1 ;; -*) ;; *) break ;; esac
done
flags=${shellWord(this.flags)}
reach() {
  [ -e "$flags/$1" ] && rm "$flags/$1" 2>/dev/null && ${puppetCommand(port, "git").map(shellWord).join(" ")} "$1"
}
reach "before git $word"
[ -e "$flags/after git $word" ] || exec ${git} "$@"
${git} "$@"
code=$?
reach "after git $word"
exit $code
`;
    mkdirSync(this.bin);
    writeFileSync(join(this.bin, "git"), wrapper, { mode: 0o755 });
  }

  /** Calls `strike` while some process stands at the point. False if none came in time. */
  at(point: string, withinMs: number, strike: () => void): Promise<boolean> {
    const flag = join(this.flags, point);
    return new Promise((resolve) => {
      const disarm = (wasReached: boolean): void => {
        this.armed = null;
        clearTimeout(timer);
        rmSync(flag, { force: true });
        if (wasReached) strike();
        resolve(wasReached);
      };
      const timer = setTimeout(disarm, withinMs, false);
      this.armed = { point, spring: () => disarm(true) };
      writeFileSync(flag, "");
    });
  }

  /** True if that set off a blow. */
  reach(point: string): boolean {
    if (this.armed?.point !== point) return false;
    this.armed.spring();
    return true;
  }
}
