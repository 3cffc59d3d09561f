// A Colyseus server that runs several rooms in one unit. The unit has one allocation, whose roster lists the rooms.
//
//   zaroz dev --idle-action release --idle-timeout 5s -- node server.mjs
//   allocate {"rooms": ["red"]}
//   backfill if=accepting {"rooms": ["red", "blue"]}
import fs from "node:fs";
import path from "node:path";
import { matchMaker, Room, Server } from "@colyseus/core";
import { WebSocketTransport } from "@colyseus/ws-transport";

const port = setting("PORT", 2567);
const maxRooms = setting("MAX_ROOMS", 4);
const waitSeconds = setting("WAIT_SECONDS", 60);

const home = process.env.ZAROZ_DIR ?? "/zaroz";
const load = (name) => JSON.parse(fs.readFileSync(path.join(home, name), "utf8"));
const signal = (name, value = "") => fs.writeFileSync(path.join(home, "signals", name), String(value));

const open = new Set(); // the ids of the rooms that run
let listed = new Set(); // the last roster, which still names the rooms that have closed

// Chat stands for your game. Colyseus closes a room when its last player has left, or if nobody comes in time.
class Chat extends Room {
  seatReservationTimeout = waitSeconds;

  onCreate({ id }) {
    this.roomId = id;
    this.onMessage("say", (_, text) => this.broadcast("said", text));
    open.add(id);
    console.log(`room ${id} is open`);
  }

  onDispose() {
    open.delete(this.roomId);
    console.log(`room ${this.roomId} is closed`);
    sync();
  }
}

// sync runs one update at a time. Each acts on what the files hold, so a missed or doubled event is harmless.
let queue = Promise.resolve();
const sync = () => (queue = queue.then(update));

async function update() {
  const state = load("state.json"); // first, so that no room from before the notice is missed
  const rooms = load("user-data.json")?.rooms;
  const before = listed;
  listed = new Set(Array.isArray(rooms) ? rooms : []);
  for (const id of listed) {
    if (before.has(id) || open.has(id)) continue;
    // A room beyond maxRooms opens too, because its players have been told to come.
    if (typeof id === "string" && /^[\w-]{1,64}$/.test(id)) await matchMaker.createRoom("chat", { id });
    else console.error(`ignoring the room ${JSON.stringify(id)}: an id is 1 to 64 letters, digits, - and _`);
  }
  report();
  if (state.draining && open.size === 0) {
    console.log(`leaving: ${state.reason}`);
    process.exit(0);
  }
}

let wasBusy = false;
let hadSpace = true;

function report() {
  const busy = open.size > 0;
  const hasSpace = open.size < maxRooms;
  if (hasSpace !== hadSpace) signal("accepting", hasSpace);
  if (busy !== wasBusy) signal(busy ? "busy" : "idle");
  [wasBusy, hadSpace] = [busy, hasSpace];
}

function setting(name, fallback) {
  const value = Number(process.env[name]?.trim() || fallback);
  if (!(value >= 0)) throw new Error(`${name} must be a number, and not below 0`);
  return value;
}

// Only the matchmaker makes rooms. A player can be quicker than fs.watch, so each join reads the roster first.
const { controller } = matchMaker;
const invoke = controller.invokeMethod.bind(controller);
controller.exposedMethods = ["joinById", "reconnect"];
controller.invokeMethod = (...request) => sync().then(() => invoke(...request));

const server = new Server({ transport: new WebSocketTransport(), greet: false });
server.define("chat", Chat);
await server.listen(port);
console.log(`listening on port ${server.transport.server.address().port}`);

fs.watch(home, sync);
signal("ready");
sync();
