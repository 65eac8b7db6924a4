// The receiver that crashes.test.ts kills. It applies each event in the inbox's own database, and drops some answers.
import { createServer } from "node:http";
import { createReceiver, nodeHandler } from "#dist/receiver/index";

const { INTURN_WEBHOOK_SECRET, INTURN_INBOX, INTURN_URL, INTURN_API_KEY, INTURN_WEBHOOK_ID, PORT } = process.env;
const DROP_EVERY = 150;

const receiver = createReceiver({
  secrets: INTURN_WEBHOOK_SECRET,
  inbox: INTURN_INBOX,
  feed: { url: INTURN_URL, key: INTURN_API_KEY, webhookId: INTURN_WEBHOOK_ID, since: "2020-01-01" },
});
receiver.on("*", ({ id, sequence }, { inTransaction }) => {
  inTransaction((db) => db.prepare("insert into effects values (?, ?)").run(id, sequence));
});
receiver.onLatest("*", ({ object, data }, { inTransaction }) => {
  inTransaction((db) => db.prepare("insert or replace into cards values (?, ?)").run(object.id, data.version));
});
await receiver.start();

const handle = nodeHandler(receiver);
let requests = 0;
createServer((request, response) => {
  if (++requests % DROP_EVERY === 0) {
    response.end = () => {
      console.log("Dropped an answer");
      return response.destroy();
    };
  }
  handle(request, response);
}).listen(PORT, "127.0.0.1", () => console.log(`Receiving on port ${PORT}`));
