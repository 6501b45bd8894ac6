import { rmSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import pLimit from "p-limit";
import { codeOf, Refused } from "../../domain/errors.ts";
import type { Workspace } from "../../domain/workspace.ts";
import type { Jobs } from "../process/types.ts";
import { digest, namesIn, readRecord, touch, writeRecord } from "../records.ts";

export const BLOCK_SIZE = 10;

export interface PortRange {
  first: number;
  blocks: number;
}

/** Ends below the ports that Linux and macOS give to outgoing connections. */
export const LANE_PORTS: PortRange = { first: 20_000, blocks: 1200 };

export interface Ports {
  /** The first port of the workspace's block. It changes only if the block was taken while the workspace was idle. */
  lease(workspace: Workspace): Promise<number>;
  free(workspace: Workspace): void;
}

// On Linux a wildcard listener conflicts with every other; BSD sockets let the two kinds share a port.
const PROBED_HOSTS = process.platform === "linux" ? [undefined] : [undefined, "127.0.0.1", "::1"];

function canListen(port: number, host: string | undefined): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy());
    server.once("error", (error) => resolve(codeOf(error) !== "EADDRINUSE"));
    server.listen({ port, host }, () => server.close(() => resolve(true)));
  });
}

async function isFree(block: number): Promise<boolean> {
  for (let port = block; port < block + BLOCK_SIZE; port++) {
    for (const host of PROBED_HOSTS) if (!(await canListen(port, host))) return false;
  }
  return true;
}

export function createPorts(folder: string, jobs: Pick<Jobs, "live">, range: PortRange): Ports {
  const inTurn = pLimit(1);
  const leaseFile = (block: number): string => join(folder, String(block));
  const isIdle = async (workspace: Workspace): Promise<boolean> => (await jobs.live(workspace)).length === 0;

  /** Least recently used first. */
  const holders = new Map(
    namesIn(folder)
      .filter((name) => /^\d+$/.test(name))
      .map((name) => ({ block: Number(name), usedAt: statSync(join(folder, name)).mtimeMs }))
      .sort((a, b) => a.usedAt - b.usedAt)
      .flatMap(({ block }) => {
        const holder = readRecord<Workspace>(leaseFile(block));
        return holder ? [[block, holder] as const] : [];
      }),
  );

  function heldBy(workspace: Workspace): number | undefined {
    for (const [block, holder] of holders) if (holder.key === workspace.key) return block;
    return undefined;
  }

  function markUsed(block: number, workspace: Workspace): number {
    holders.delete(block);
    holders.set(block, workspace);
    touch(leaseFile(block));
    return block;
  }

  function free(workspace: Workspace): void {
    const block = heldBy(workspace);
    if (block === undefined) return;
    holders.delete(block);
    rmSync(leaseFile(block), { force: true });
  }

  async function choose(workspace: Workspace): Promise<number> {
    // Starting anywhere keeps two hubs on one machine from offering the same block.
    const start = Number.parseInt(digest(workspace.key).slice(0, 8), 16);
    for (let step = 0; step < range.blocks; step++) {
      const block = range.first + ((start + step) % range.blocks) * BLOCK_SIZE;
      if (!holders.has(block) && (await isFree(block))) return block;
    }
    for (const [block, holder] of holders) if ((await isIdle(holder)) && (await isFree(block))) return block;
    throw new Refused({
      code: "unavailable",
      error: `No block of ${BLOCK_SIZE} ports is free from ${range.first} to ${range.first + range.blocks * BLOCK_SIZE - 1}.`,
      hint: "Stop some of the programs that listen there, or wait for running lanes to end.",
    });
  }

  return {
    free,
    lease: (workspace) =>
      inTurn(async () => {
        const held = heldBy(workspace);
        // A live job may be about to listen, so its block is not probed.
        if (held !== undefined && (!(await isIdle(workspace)) || (await isFree(held)))) {
          return markUsed(held, workspace);
        }
        free(workspace);
        const block = await choose(workspace);
        writeRecord(leaseFile(block), workspace);
        return markUsed(block, workspace);
      }),
  };
}
