import { execFile } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { sign } from "#dist/receiver/verify/node";
import { GO, nodeCode, PYTHON } from "../../console/webhooks/receiver-code.js";
import { freePort } from "../support/ports.js";
import { programs } from "../support/programs.js";
import { inRepository, startProgram } from "./program.js";
import { realSender } from "./sender.js";
import { envelope, OTHER_SECRET, signed, temporaryFolder } from "./support.js";

// Each gives the command of a program around the console's code, which prints the id and text of what it would save.
const PROGRAMS = {
  async "Node.js"(cwd: string) {
    symlinkSync(inRepository("node_modules"), join(cwd, "node_modules"));
    const source = `import express from "express";
      const app = express();
      const saveOnce = (events) => events.forEach(([id, event]) => console.log(id, event.data.text));
      ${nodeCode("Webhook", "process.env.WEBHOOK_SECRET")}
      app.listen(process.env.PORT, "127.0.0.1");`;
    writeFileSync(join(cwd, "main.mjs"), source);
    return [process.execPath, "main.mjs"];
  },

  async Python() {
    const source = `${PYTHON}

from http.server import BaseHTTPRequestHandler, HTTPServer

def save_once(events):
    for event_id, event in events:
        print(event_id, event["data"]["text"], flush=True)

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.send_response(receive(self.headers, self.rfile.read(int(self.headers["content-length"]))))
        self.end_headers()

HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()`;
    return [programs.Python, "-X", "utf8", "-c", source];
  },

  async Go(cwd: string) {
    const source = `package main
      ${GO}

      func saveOnce(events []Event) error {
        for _, event := range events {
          var body struct{ Data struct{ Text string } }
          json.Unmarshal(event.Body, &body)
          os.Stdout.WriteString(event.ID + " " + body.Data.Text + "\\n")
        }
        return nil
      }

      func main() {
        http.HandleFunc("/webhooks", receive)
        panic(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
      }`;
    writeFileSync(join(cwd, "main.go"), source);
    const env = {
      ...process.env,
      GOCACHE: join(cwd, "cache"),
      GOPATH: join(cwd, "go"),
      GOPROXY: "off",
      GOTOOLCHAIN: "local",
    };
    await promisify(execFile)(programs.Go, ["build", "-o", "main", "main.go"], { cwd, env });
    return [join(cwd, "main")];
  },
};

test.for(Object.keys(PROGRAMS))(
  "the console's %s code takes live deliveries, and no others",
  async (language, { skip }) => {
    skip(language in programs && !programs[language]);
    const { client } = await realSender();
    const PORT = await freePort();
    const url = `http://127.0.0.1:${PORT}/webhooks`;
    const { id, secret } = await client.webhooks.create({ url, events: ["*"] });
    const cwd = temporaryFolder();
    const [command, ...args] = await PROGRAMS[language](cwd);
    const receiver = startProgram(command, args, { cwd, env: { PORT, WEBHOOK_SECRET: secret } });

    const forged = await signed(envelope(), "forged", OTHER_SECRET);
    await expect.poll(async () => (await fetch(url, forged)).status).toBe(400);
    const stale = await sign(forged.body, secret, { timestamp: Math.floor(Date.now() / 1000) - 600 });
    expect((await fetch(url, { ...forged, headers: { ...forged.headers, ...stale } })).status).toBe(400);

    const publish = (...ids: string[]) =>
      client.events.publishBatch(ids.map((id) => ({ id, type: "a.b", data: { text: "ąž 😀" } })));
    const saved = (...ids: string[]) => expect.poll(receiver.lines).toEqual(ids.map((id) => `${id} ąž 😀`));
    await publish("a");
    await saved("a");
    // The receiver's secret now makes the second of two signatures.
    await client.webhooks.rotateSecret(id);
    await publish("b");
    await saved("a", "b");
    await client.webhooks.update(id, { batch: { max_events: 10 } });
    await publish("c", "d");
    await saved("a", "b", "c", "d");
  },
);
