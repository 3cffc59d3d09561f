// A unit in Node, with no SDK. It plays one pretend match for each allocation,
// and leaves when it is told to drain and no match is running.
//
//   zaroz dev -- node examples/node/unit.mjs
//   allocate {"players": ["ada", "lin"], "seconds": 5}
//   drain stop
import fs from "node:fs";
import path from "node:path";

const home = process.env.ZAROZ_DIR ?? "/zaroz";
const load = (name) => JSON.parse(fs.readFileSync(path.join(home, name), "utf8"));
const signal = (name, value = "") => fs.writeFileSync(path.join(home, "signals", name), String(value));

let played = 0; // the generation of the latest match
let playing = false;

function play(id, userData) {
  playing = true;
  signal("busy");
  signal("accepting", false); // the players keep their connections; nobody else is sent here
  console.log(`match ${id} starts with ${JSON.stringify(userData)}`);
  setTimeout(() => {
    console.log(`match ${id} is over`);
    playing = false;
    signal("accepting", true);
    signal("idle");
    readFiles();
  }, 1000 * (userData?.seconds ?? 1));
}

// This acts on what the files hold and not on the event, so a missed or doubled event is harmless.
function readFiles() {
  if (playing) return;
  const state = load("state.json"); // first, so that no allocation from before the notice is missed
  const allocation = load("allocation.json");
  if (allocation && allocation.generation > played) {
    played = allocation.generation;
    play(allocation.id, load("user-data.json"));
    return;
  }
  if (state.draining) {
    console.log(`leaving: ${state.reason}`);
    process.exit(0);
  }
}

fs.watch(home, readFiles); // watching the folder also works on macOS and Windows
console.log(`unit ${load("unit.json").key} is up`);
signal("ready");
readFiles();
