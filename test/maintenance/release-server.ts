// Runs the built release in the folder given, with the options given as JSON, on a clock that creeps on from a fixed time.
import { pathToFileURL } from "node:url";
import { FakeClock } from "../support/fake-clock.js";

const [release, options] = process.argv.slice(2);
const { createInturn } = await import(pathToFileURL(`${release}/dist/server/index.js`).href);
const clock = new FakeClock();
setInterval(() => clock.advance(1), 10);
process.send(await createInturn({ ...JSON.parse(options), clock }).listen());
