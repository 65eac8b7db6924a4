// The limit for an ordered sender that signs and posts as Inturn does.
import { serveFromMemory } from "./loops.js";
import { deliver, register } from "./sender.js";

await serveFromMemory(register, deliver);
