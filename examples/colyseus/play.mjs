// A player for server.mjs. It sends each line of its input to the room, and prints what is said there. It leaves when
// its input ends, and fails if it is cut off before that.
//
//   node play.mjs HOST:PORT ROOM
import readline from "node:readline";
import { Client } from "@colyseus/sdk";

function fail(message) {
  console.error(message);
  process.exit(1);
}

const [address, id] = process.argv.slice(2);
if (!id) fail("usage: node play.mjs HOST:PORT ROOM");

const room = await new Client(`ws://${address}`).joinById(id).catch((error) => fail(`cannot join: ${error.message}`));
let leaving = false;
room.reconnection.enabled = false;
room.onLeave((code) => leaving || fail(`cut off with code ${code}`));
room.onMessage("said", (text) => console.log(`said: ${text}`));
console.log(`joined ${room.roomId}`);

for await (const line of readline.createInterface({ input: process.stdin })) room.send("say", line);
leaving = true;
await room.leave();
