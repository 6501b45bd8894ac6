import { type Files, scratchRepo } from "../support/scratch.ts";

/** It reads its greeting once, as a server that does not watch its files would. */
const SERVER = `
const fs = require("node:fs");
const greeting = fs.readdirSync(".").filter((name) => name.endsWith(".greeting")).map((name) => fs.readFileSync(name, "utf8")).join(" ");
if (greeting.includes("Broken")) throw new Error("the greeting is broken");
require("node:http").createServer((request, response) => {
  const { pathname, searchParams } = new URL(request.url, "http://shop");
  const send = (body, headers) => response.writeHead(200, { "content-type": "text/html; charset=utf-8", ...headers }).end(body);
  if (pathname === "/redirect") return response.writeHead(302, { location: searchParams.get("to") }).end();
  if (pathname === "/sign-in") return send("Signed in", { "set-cookie": "user=" + searchParams.get("user") });
  if (pathname === "/error") return response.writeHead(500).end("Sorry");
  if (pathname === "/save") return send("Saving", void setTimeout(() => { fs.writeFileSync("orders.json", "late"); fs.writeFileSync("saved", ""); }, 300));
  if (pathname === "/exit") process.exit(3);
  if (pathname === "/worker.js") return send("fetch(new URL(location).searchParams.get('to')).catch(() => {}).then(() => new BroadcastChannel('w').postMessage(1))", { "content-type": "text/javascript" });
  if (pathname === "/facts") return send(JSON.stringify({ port: process.env.PORT, token: process.env.LANEWARD_TOKEN, sees: fs.existsSync(searchParams.get("path")) }));
  if (pathname === "/write") {
    fs.mkdirSync("uploads", { recursive: true });
    for (const name of ["uploads/a.txt", "orders.json", searchParams.get("also")]) fs.appendFileSync(name, "by the app");
    return send("Written");
  }
  const file = "pages" + (pathname === "/" ? "/home" : pathname) + ".html";
  if (!fs.existsSync(file)) return response.writeHead(404).end("No such page");
  send(fs.readFileSync(file, "utf8").replace("GREETING", greeting || "Hello").replace("COOKIE", request.headers.cookie ?? "nobody"));
}).on("upgrade", (request, socket) => {
  const key = require("node:crypto").createHash("sha1").update(request.headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11").digest("base64");
  socket.on("error", () => {}).write("HTTP/1.1 101 OK\\r\\nUpgrade: websocket\\r\\nConnection: Upgrade\\r\\nSec-WebSocket-Accept: " + key + "\\r\\n\\r\\n");
}).listen(process.env.PORT);
`;

const HOME = `<!doctype html><title>Shop</title>
<header><nav><a href="/form">Sign up</a> <a href="/long">Catalogue</a> <a href="/form" target="_blank">Sign up elsewhere</a></nav></header>
<main>
  <h1>GREETING</h1>
  <p>Visitor: <b>COOKIE</b></p>
  <p id="count">Count: 0</p>
  <button id="plain" data-testid="add" onclick="count.textContent = 'Count: ' + ++window.n"><span>Add</span> one</button>
  <button disabled>Pay ($5.00)</button>
  <ul id="fruit"><li>Apple <button onclick="this.parentNode.remove()">Remove</button><li>Pear <button onclick="this.parentNode.remove()">Remove</button></ul>
  <div style="cursor: pointer" ondblclick="this.textContent = 'Doubled'">Twice</div>
  <button onpointerdown="window.t = Date.now()" onpointerup="this.textContent = Date.now() - t > 2500 ? 'Held' : 'Short'">Hold</button>
  <button onclick="setTimeout(() => late.hidden = false, 400)">Later</button><p id="late" hidden>Arrived</p>
  <button onclick="console.error('Out of stock'); missing()">Break</button>
  <button onclick="for (;;);">Hang</button>
  <button onclick="modal.showModal()">Ask</button><dialog id="modal"><button onclick="modal.close()">Close</button></dialog>
  <p style="display: none">Not drawn</p>
  <div id="host"></div>
  <iframe srcdoc="<button onclick='this.textContent = &quot;Framed yes&quot;'>Framed</button>"></iframe>
</main>
<script>window.n = 0; host.attachShadow({ mode: "open" }).innerHTML = "<button onclick='this.textContent = \\"Shadow yes\\"'>Shadow</button>"</script>`;

const FORM = `<!doctype html><title>Sign up</title>
<form onsubmit="event.preventDefault(); said.textContent = [user.value, secret.value, size.value, terms.checked].join(' / ')">
  <label for="user">Name</label><input id="user" required>
  <label>Passphrase <input id="secret" type="password"></label>
  <input placeholder="Search">
  <select id="size"><option>Small<option>Large</select>
  <label><input id="terms" type="checkbox" style="position: absolute; opacity: 0; width: 0"> <span>I agree</span></label>
  <button>Send</button>
</form><p id="said"></p>`;

/** Each of these has a look-alike that must not get its tap. */
const TRAPS = `<!doctype html><title>Traps</title><body onclick="said.textContent += ' ' + (event.target.dataset.is ?? '')">
<select onchange="said.textContent += ' list'"><option>Open<option>Shipped<option disabled>Lost</select><button data-is="button">Shipped</button>
<div data-is="row" onclick="0" style="width: 200px">Buy milk <button data-is="delete" style="width: 90px">Delete</button></div>
<p>Alice</p><div data-is="alice">Edit</div><p>Bob</p><button data-is="bob">Edit</button>
<div style="position: relative"><button>Save</button><h2 style="position: absolute; inset: 0; margin: 0">Save</h2></div>
<a href="/exit">Pay</a><p id="said">Tapped:</p>`;

/** `rows` of five elements each. */
export const catalogue = (rows: number): string => `<!doctype html><title>Catalogue</title><h1>Catalogue</h1><table>
${Array.from({ length: rows }, (_, n) => `<tr><td>Item ${n}<td><a href="#${n}">See ${n}</a><td>$${n}.00`).join("\n")}
</table><button onclick="this.textContent = 'Thanks'">The end</button>`;

const CANVAS = `<!doctype html><title>Game</title><body style="margin: 0"><canvas id="c" width="1280" height="720"></canvas>
<script>c.getContext("2d").fillRect(0, 0, 99, 99); c.onclick = (e) => document.title = e.x + "," + e.y</script>`;

/** Tries each way that a page has of making a request, to the address in its query. */
const REACHING = `<!doctype html><title>Reaching</title><p id="state">Trying</p><script type="module">
const to = new URL(location).searchParams.get("to");
const loaded = (tag, src) => new Promise((done) => document.body.append(Object.assign(document.createElement(tag), { src, onload: done, onerror: done })));
const socket = (url) => new Promise((done) => Object.assign(new WebSocket(url), { onopen: () => done("open"), onerror: () => done("shut") }));
const fromWorker = (start) => new Promise((done) => { new BroadcastChannel("w").onmessage = done; start("/worker.js?to=" + to); });
navigator.sendBeacon(to);
const [own] = await Promise.all([
  socket("ws://" + location.host),
  socket(to.replace("http", "ws")),
  ...[to, to.replace("127.0.0.1", "localhost"), "/redirect?to=" + to].map((url) => fetch(url, { mode: "no-cors" }).catch(() => {})),
  ...["img", "script", "iframe"].map((tag) => loaded(tag, to)),
  fromWorker((url) => new Worker(url)).then(() => fromWorker((url) => navigator.serviceWorker.register(url))),
]);
state.innerHTML = "Own socket " + own + ' <a target="_blank" href="' + to + '">Popup</a> <a download href="/redirect?to=' + to + '">Download</a>';
</script>`;

export const APP = { start: ["node", "server.cjs"] };

export function shop({ files = {} as Files, manifest = {} } = {}) {
  const pages = {
    home: HOME,
    form: FORM,
    traps: TRAPS,
    long: catalogue(60),
    huge: catalogue(2000),
    game: CANVAS,
    reaching: REACHING,
  };
  return scratchRepo({
    files: {
      "server.cjs": SERVER,
      "orders.json": "[]",
      ...Object.fromEntries(Object.entries(pages).map(([name, html]) => [`pages/${name}.html`, html])),
      ...files,
    },
    manifest: { app: APP, ...manifest },
  });
}
