import { randomBytes } from "node:crypto";
import type { Variables } from "../../domain/settings.ts";
import type { JobResult } from "./types.ts";
import { MARKER_PREFIX } from "./variables.ts";

export interface Command {
  argv: readonly string[];
  env: Variables;
  cwd: string;
  confinement: JobResult["confinement"];
  /** For a job whose input stays open: the program that makes a FIFO. */
  mkfifo?: string;
}

const FEEDER = `(
  trap '' HUP INT TERM; "$6" bell; exec <input 4<>bell
  while "$2" && [ ! -e exit ] && [ ! -L closed ] && [ -p bell ] && read -r _ <&4; do :; done
)`;

/**
 * The shell script that is a job's first process. It runs in the job's folder, and sets no variable, as the job
 * would inherit it.
 *
 * - It writes the claim and then looks for a stop, while we write a stop and then look for the claim: so a job
 *   starts at most once, and never unseen after a stop.
 * - Output reaches its file through `cat`. Were the file itself the job's stdout, `echo > /dev/stderr` would
 *   truncate it on Linux. The exit status does not wait for that pipe, so a stray that holds it delays nothing.
 * - It outlasts the signals of a script that ends with `kill 0`, and notes them.
 * - A fed job's input passes through a feeder, which sleeps on the FIFO `bell` and then copies whatever is new.
 * - A watchdog ends the job soon after its time limit, for when no hub is there to. It is called off by SIGURG,
 *   which a stranger with its pid would ignore. It takes no program from the job's PATH.
 */
const script = (redirection: string, isFed: boolean): string => `set -C
echo "$$ $0 $1" >claim || exit
[ -L stop ] && exit
(
  PATH=\${2%/*}:/usr/bin:/bin
  trap 'kill $!; exit' URG
  [ -e exit ] && exit
  sleep "$5" &
  wait $! && [ ! -e exit ] || exit
  trap '' URG TERM
  ln -s "timed_out $(($(wc -c <output)))" stop
  kill 0; sleep 2; kill -9 0
) &
trap : HUP INT TERM
${isFed ? `${FEEDER} | ` : ""}{
  trap 'true >>signalled' HUP INT TERM
  (exec ${isFed ? "" : "<input"} ${redirection}; cd "$4" && unset OLDPWD && shift 6 && exec "$@") 2>&1
  echo $? >exit${isFed ? "; echo 1<>bell" : ""}
} | (trap '' HUP INT TERM; ulimit -c 0; ulimit -f "$3"; exec "$2" >>output) || true >broken
kill -s URG $!`;

const ULIMIT_BLOCK_BYTES = 512;
/** A hub that is up stops a job more gently, so it goes first. */
const WATCHDOG_DELAY_S = 3;

export function newMarker(): string {
  return MARKER_PREFIX + randomBytes(12).toString("hex").toUpperCase();
}

/** The arguments for /bin/sh. The marker among them is what tells the keeper from a stranger with its pid. */
export function keeperArguments(
  command: Command,
  marker: string,
  cat: string,
  outputBytes: number,
  timeoutMs: number,
): string[] {
  return [
    "-c",
    script(command.confinement === "bubblewrap" ? "3>sandbox" : "", command.mkfifo !== undefined),
    marker,
    `${command.confinement} ${Date.now()}`,
    cat,
    String(Math.ceil(outputBytes / ULIMIT_BLOCK_BYTES)),
    command.cwd,
    String(Math.ceil(timeoutMs / 1000) + WATCHDOG_DELAY_S),
    command.mkfifo ?? "",
    ...command.argv,
  ];
}
