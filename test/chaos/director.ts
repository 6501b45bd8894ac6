/** Tells each job what to do, and checks what it finds against what may be true at that instant. */
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ASKING_EXIT_CODE } from "../../domain/vocabulary.ts";
import type { Dice } from "./dice.ts";
import { ancestorsOf, fileOf, type HostName, type LaneFacts, type Ledger, type Run, type Step } from "./ledger.ts";
import { checkMessages } from "./messages.ts";
import type { Points } from "./points.ts";
import type { Puppet, Role } from "./puppets.ts";

const EXIT_CODES: Record<Exclude<Step, "hold">, number> = {
  done: 0,
  flawed: 0,
  poor: 0,
  fail: 1,
  ask: ASKING_EXIT_CODE,
};

const READ_PROMPT = 'IFS= read -rd "" reply';

interface Job {
  role: Role;
  lane: LaneFacts;
  puppet: Puppet;
  host: HostName;
}

export interface Hosts {
  limits: Record<HostName, number>;
  /** The one that has this worktree. */
  holding(path: string): HostName;
}

export async function living(jobs: Job[]): Promise<Job[]> {
  const answers = await Promise.all(jobs.map(({ puppet }) => puppet.isAlive()));
  return jobs.filter((_, index) => answers[index]);
}

export class Director {
  private readonly jobs = new Set<Job>();
  private readonly databases = new Map<string, string>();

  constructor(
    private readonly ledger: Ledger,
    private readonly points: Points,
    private readonly dice: Dice,
    private readonly hosts: Hosts,
  ) {}

  /** The jobs that answer now, of one lane or of all. */
  alive(lane?: LaneFacts): Promise<Job[]> {
    return living([...this.jobs].filter((job) => !lane || job.lane === lane));
  }

  async direct(role: Role, puppet: Puppet): Promise<void> {
    if (role === "git") {
      this.points.reach(await puppet.ask("reply=$1"));
      return puppet.exit(0);
    }
    const worktree = await puppet.ask("reply=$PWD");
    const lane = this.ledger.lanes.get(basename(worktree));
    if (!lane) {
      // It is a candidate's.
      this.points.reach(`${role} start`);
      return puppet.exit(0);
    }
    const job = { role, lane, puppet, host: this.hosts.holding(worktree) };
    const others = [...this.jobs];
    this.jobs.add(job);
    void puppet.ended.then(() => this.jobs.delete(job));
    this.ledger.note(`${lane.id}: ${role} starts on ${job.host}`);
    await this.checkCompany(job, others);
    if (role === "agent") return this.act(job);
    if (role === "checker") return this.grade(job);

    this.points.reach(`${role} start`);
    const text = await puppet.read(fileOf(lane));
    await puppet.ask(`echo by-product >>${role}.out`);
    const passes = role === "setup" || !text.endsWith("flawed\n");
    if (role === "check" && passes) lane.checked = text;
    this.dismiss(job, passes ? 0 : 1);
  }

  private dismiss(job: Job, code: number): void {
    this.points.reach(`${job.role} exit`);
    this.jobs.delete(job);
    job.puppet.exit(code);
    this.ledger.note(`${job.lane.id}: ${job.role} exits with ${code}`);
  }

  private async grade(job: Job): Promise<void> {
    const { lane, puppet } = job;
    this.points.reach("checker start");
    const [prompt, text] = [await puppet.ask(READ_PROMPT), await puppet.read(fileOf(lane))];
    if (text !== lane.text || !prompt.includes(`+${text.split("\n").at(-2)}`)) {
      this.ledger.violate("work", `The checker of ${lane.id} was not shown its latest work.`);
    }
    const verdict = text.endsWith("poor\n") ? "reject" : "pass";
    await puppet.ask(`echo '${JSON.stringify({ verdict, reasons: `Grading ${lane.gradings + 1}` })}'`);
    if (verdict === "pass") lane.graded = text;
    lane.gradings++;
    this.ledger.count("checker runs");
    this.dismiss(job, 0);
  }

  private async checkCompany({ role, lane, host }: Job, others: Job[]): Promise<void> {
    const { ledger } = this;
    if (lane.host === "any") lane.host = host;
    if (lane.host !== host) ledger.violate("limit", `The ${role} of ${lane.id} ran on ${host}, not on ${lane.host}.`);
    const company = await living(others);
    for (const other of company.filter((job) => job.lane.area === lane.area)) {
      const rule = other.lane === lane ? "beside" : "claim";
      ledger.violate(rule, `The ${role} of ${lane.id} started beside the ${other.role} of ${other.lane.id}.`);
    }
    const checkLimit = (where: string, limit: number, isThere: (job: Job) => boolean): number => {
      const active = new Set([lane, ...company.filter(isThere).map((job) => job.lane)]).size;
      if (active === limit) ledger.count(`jobs started at the limit of ${where}`);
      if (active > limit) ledger.violate("limit", `${where} had ${active} lanes at work when ${lane.id} started.`);
      return active;
    };
    const active = checkLimit(`host ${host}`, this.hosts.limits[host], (job) => job.host === host);
    ledger.mostAtOnce[host] = Math.max(ledger.mostAtOnce[host] ?? 0, active);
    if (lane.drain) checkLimit("a drain", lane.drain.parallel, (job) => job.lane.drain === lane.drain);
  }

  private async checkStart({ lane, puppet }: Job, run: Run): Promise<void> {
    const { ledger } = this;
    const { id } = lane;
    if (lane.barred) ledger.violateUnlessGivenUp(lane, "claim", `An agent of ${id} started although ${lane.barred}.`);
    const prompt = await puppet.ask(READ_PROMPT);
    checkMessages(ledger, lane, run, prompt);
    if (!prompt.includes(lane.brief)) ledger.violate("lost", `An agent of ${id} was not given "${lane.brief}"`);
    for (const decision of lane.decisions) {
      const times = prompt.split(decision).length - 1;
      if (times !== 1) ledger.violate("decision", `An agent of ${id} heard "${decision}" ${times} times.`);
    }
    for (const ancestor of ancestorsOf(lane)) {
      const found = await puppet.read(fileOf(ancestor));
      if (found !== ancestor.text || !found.endsWith("done\n")) {
        ledger.violate("claim", `${id} started without the finished work of ${ancestor.id}: ${JSON.stringify(found)}.`);
      }
    }
    const text = await puppet.read(fileOf(lane));
    if (text !== lane.text && text !== lane.text + lane.unconfirmed) {
      ledger.violate("work", `An agent of ${id} found ${JSON.stringify(text)}, not ${JSON.stringify(lane.text)}.`);
    }
    Object.assign(lane, { text, unconfirmed: "" });
    if (!lane.project.hasDatabase) return;
    const database = basename(await puppet.ask("reply=$DATABASE_URL"));
    if (!database.startsWith("laneward_") || (this.databases.get(database) ?? id) !== id) {
      ledger.violate("claim", `${id} has no database of its own, but "${database}".`);
    }
    this.databases.set(database, id);
  }

  private async act(job: Job): Promise<void> {
    const { lane, puppet } = job;
    const { ledger } = this;
    const step = lane.steps[0] ?? "done";
    const run: Run = { step, startedAt: Date.now() };
    const number = lane.runs.push(run);
    const dice = this.dice.fork(`${lane.id}/${number}`);
    ledger.count(`agent runs on host ${job.host}`);
    for (const event of ["agent", `agent on ${job.host}`]) ledger.events.emit(event);
    // Some that set off a blow outlast the restart, and are adopted. The rest end while nobody watches.
    const lastsMs = dice.between(0, this.points.reach("agent start") && dice.chance(50) ? 8000 : 800);
    await this.checkStart(job, run);

    const line = `run ${number}: ${step}\n`;
    lane.unconfirmed = line;
    await puppet.ask(`[ -d ${lane.area} ] || mkdir ${lane.area}; printf '${line}' >>${fileOf(lane)}`);
    Object.assign(lane, { text: lane.text + line, unconfirmed: "" });
    if (step === "hold") return void ledger.events.emit(`holding ${lane.id}`);

    await sleep(lastsMs);
    await puppet.ask(step === "ask" ? `echo "APPROVAL REQUIRED: May run ${number} go on?"` : `echo "Run ${number}"`);
    lane.steps.shift();
    run.exitedAt = Date.now();
    this.dismiss(job, EXIT_CODES[step]);
  }
}
