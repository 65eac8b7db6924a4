// INTURN_WEBHOOK_SECRET=whsec_… node examples/receiver.mjs
import { createServer } from "node:http";
import { createReceiver, nodeHandler } from "inturn/receiver";

const { INTURN_WEBHOOK_SECRET, INTURN_INBOX = "inturn-inbox.db", PORT = 3000 } = process.env;

const receiver = createReceiver({ secrets: INTURN_WEBHOOK_SECRET, inbox: INTURN_INBOX });
receiver.on("order.paid", (event) => console.log(`Ship order ${event.object.id}`));
receiver.onLatest("order.*", (event) => console.log(`Order ${event.object.id} is now ${event.data.status}`));
await receiver.start();

createServer(nodeHandler(receiver)).listen(PORT, "127.0.0.1", () => console.log(`Receiving on port ${PORT}`));
