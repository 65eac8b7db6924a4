// One contender of the inbox benchmark, in a process of its own. Tells its parent its port, and then when a run is handled.
import { createHmac, timingSafeEqual } from "node:crypto";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import Database from "better-sqlite3";
import { createReceiver, nodeHandler } from "#dist/receiver/index";
import { SECRET } from "./deliveries.js";

const [contender, file = "", count] = process.argv.slice(2);
let handled = 0;

function countOne() {
  if (++handled % Number(count) === 0) process.send?.("done");
}

/** What a careful team writes by hand: verify, then commit one row with an fsync. It runs no handler. */
function plain(): RequestListener {
  const db = new Database(file);
  db.exec("pragma journal_mode = wal; pragma synchronous = full; pragma fullfsync = on");
  db.exec("create table events (id text primary key, type text, body text)");
  const insert = db.prepare("insert or ignore into events values (?, ?, ?)");
  const key = Buffer.from(SECRET.slice("whsec_".length), "base64");
  return (request, response) => {
    const chunks: Buffer[] = [];
    request.on("data", (chunk) => chunks.push(chunk));
    request.on("end", () => {
      const body = Buffer.concat(chunks);
      const { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": signature } = request.headers;
      const expected = createHmac("sha256", key).update(`${id}.${timestamp}.`).update(body).digest();
      const valid = timingSafeEqual(expected, Buffer.from(String(signature).slice("v1,".length), "base64"));
      const text = body.toString();
      if (valid && insert.run(id, JSON.parse(text).type, text).changes === 1) countOne();
      response.writeHead(valid ? 204 : 400).end();
    });
  };
}

async function inturn(): Promise<RequestListener> {
  const receiver = createReceiver({ secrets: SECRET, inbox: file }).on("*", countOne);
  await receiver.start();
  return nodeHandler(receiver);
}

const server = createServer(contender === "plain" ? plain() : await inturn());
server.listen(0, "127.0.0.1", () => process.send?.((server.address() as AddressInfo).port));
process.on("disconnect", () => process.exit());
