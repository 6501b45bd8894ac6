import { connect } from "node:net";
import type { Lane } from "../../domain/lane.ts";
import { driving } from "../lanes/driving.ts";
import { CLI, type ScratchRepo, type TestHub } from "../support/index.ts";

/** The command, as an agent's script would run it. */
export const LANEWARD = `"${process.execPath}" -- "${CLI}"`;

export function isListening(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, "127.0.0.1", () => resolve(Boolean(socket.destroy()))).on("error", () =>
      resolve(false),
    );
  });
}

export const refusalOf = (call: Promise<unknown>) =>
  call.then(
    (value) => Promise.reject(new Error(`Not refused: ${JSON.stringify(value).slice(0, 500)}`)),
    (error) => error.refusal,
  );

export function using(hub: () => TestHub) {
  const lanes = driving(hub);
  const { call } = lanes;

  function toolsOf(lane: Lane) {
    const { lane_id } = lane;
    const run = (yaml: string, more = {}) => call("app_run", { lane_id, yaml, ...more });
    return {
      ...lane,
      run,
      look: (input = {}) => call("app_look", { lane_id, ...input }),
      screenshot: (input = {}) => call("app_screenshot", { lane_id, ...input }),
      /** Runs these commands, one an argument, and throws unless they pass. */
      async pass(...commands: string[]) {
        const result = await run(commands.map((command) => `- ${command}`).join("\n"));
        if (!result.passed) throw new Error(JSON.stringify({ ...result, png: null }, null, 1));
        return result;
      },
      cli: (...args: string[]) => hub().cli(args, { cwd: lane.worktree_path }),
    };
  }

  return {
    ...lanes,
    toolsOf,
    /** A completed lane whose change is its greeting. */
    async greeter(repo: ScratchRepo, id: string) {
      const owned_paths = [`${id}.greeting`];
      return toolsOf(await lanes.run(repo, id, `printf 'Hello from ${id}' > ${id}.greeting`, { owned_paths }));
    },
  };
}
