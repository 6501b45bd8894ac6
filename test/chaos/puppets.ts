/**
 * Agents, checkers, checks and set-up commands are one small bash program. It connects to the driver, says who it is and runs
 * what it is told. It works from inside the sandbox, and its connection lasts exactly as long as it does.
 */
import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";

export type Role = "agent" | "checker" | "check" | "setup" | "git";

export function puppetCommand(port: number, role: Role): string[] {
  const program = [
    `exec 3<>/dev/tcp/127.0.0.1/${port} || exit 99`,
    `say() { printf '%s\\0' "$1" >&3; }`,
    `say "$0"`,
    `while IFS= read -rd "" order <&3; do reply=; eval "$order"; say "$reply"; done`,
    "exit 99",
  ];
  return ["bash", "--norc", "-c", program.join("; "), role];
}

export class Gone extends Error {}

export class Puppet {
  readonly ended: Promise<unknown>;
  private readonly waiting: Waiter<string>[] = [];
  private isClosed = false;

  constructor(private readonly socket: Socket) {
    let rest = "";
    socket.setNoDelay().setEncoding("utf8");
    socket.on("error", () => {});
    socket.on("data", (text) => {
      const replies = (rest + text).split("\0");
      rest = replies.pop() ?? "";
      for (const reply of replies) this.waiting.shift()?.resolve(reply);
    });
    this.ended = new Promise((resolve) => socket.on("close", resolve)).then(() => {
      this.isClosed = true;
      for (const { reject } of this.waiting.splice(0)) reject(new Gone());
    });
  }

  hear(): Promise<string> {
    if (this.isClosed) return Promise.reject(new Gone());
    return new Promise((resolve, reject) => this.waiting.push({ resolve, reject }));
  }

  /** Runs shell text, and gives what that left in `reply`. */
  ask(shell: string): Promise<string> {
    this.socket.write(`${shell}\0`);
    return this.hear();
  }

  /** Empty if there is no such file. */
  read(path: string): Promise<string> {
    return this.ask(`[ ! -e '${path}' ] || IFS= read -rd "" reply <'${path}'`);
  }

  /** An answer is proof, whereas a closed connection may not have been noticed yet. */
  isAlive(): Promise<boolean> {
    return this.ask(":").then(
      () => true,
      () => false,
    );
  }

  exit(code: number): void {
    this.socket.write(`exit ${code}\0`);
  }
}

interface Waiter<T> {
  resolve(value: T): void;
  reject(error: Error): void;
}

export async function listenForPuppets(direct: (role: Role, puppet: Puppet) => Promise<void>): Promise<number> {
  const server = createServer(async (socket) => {
    const puppet = new Puppet(socket);
    try {
      await direct((await puppet.hear()) as Role, puppet);
    } catch (error) {
      if (!(error instanceof Gone)) throw error;
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}
