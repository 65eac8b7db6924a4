// biome-ignore-all lint/performance/useDomNodeTextContent: only the text that a person sees counts here
import { readFileSync } from "node:fs";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { query } from "../support/postgres.js";
import { STORES, startTestServer } from "../support/test-server.js";
import { heading } from "./browser.js";
import type { Stage } from "./stage.js";

const ROUTES = [...readFileSync("console/app/pages.tsx", "utf8").matchAll(/^ {2}"(\/[^"]*)":/gm)].map(
  ([, route]) => route,
);
/** These put other buttons out of reach, so pressing them last saves coming back. */
const LEAVING = /Cancel|Close|Done|Delete|Disable|Discard|Revoke|Edit$|Create webhook|Save changes/;

/** Runs in the page: gives it `crawler`, which finds buttons, presses one, and waits until all is quiet. */
function installCrawler(receiverUrl: string) {
  const plainFetch = window.fetch;
  let [busy, changes, names] = [0, 0, 0];
  window.fetch = async (url, init) => {
    busy++;
    if (init?.method && init.method !== "GET") changes++;
    try {
      const response = await plainFetch(url, init);
      await response.clone().text();
      return response;
    } finally {
      busy--;
    }
  };
  const pause = () => new Promise((resolve) => setTimeout(resolve, 10));
  const textOf = (element) => (element.getAttribute("aria-label") ?? element.innerText).split(/[:\n]/)[0];

  function buttons() {
    const dialog = document.querySelector("[aria-modal=true]");
    const all = (dialog ?? document).querySelectorAll<HTMLButtonElement>("button, a.mantine-Button-root");
    const shown = [...all].filter(
      (one) => one.checkVisibility() && !one.closest("[aria-hidden=true], .mantine-Notification-root"),
    );
    const place = (one) =>
      dialog?.querySelector("h2")?.innerText ?? (one.closest("main, [role=menu]") ? "page" : "frame");
    const label = (one) => (one.closest("figure") ? "Copy" : textOf(one));
    return new Map(
      shown.map((one) => [`${place(one)} > ${label(one)}`.replace(/\d+/g, "").replace(/Dark|Light/, "Other"), one]),
    );
  }

  async function fill(form: HTMLFormElement, submit: HTMLButtonElement) {
    for (const input of form.querySelectorAll("input")) {
      const label = input.labels?.[0]?.innerText ?? "";
      const value =
        /^Type (.*) to confirm/.exec(label)?.[1] ??
        (input.required && (/^URL/.test(label) ? receiverUrl : `typed${++names}`));
      if (!value || input.value || input.type !== "text") continue;
      Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value")!.set!.call(input, value);
      input.dispatchEvent(new Event("input", { bubbles: true }));
    }
    await pause();
    const needsTick = submit.disabled || form.querySelector(".tree");
    if (needsTick && !form.querySelector("[type=checkbox]:checked"))
      form.querySelector<HTMLElement>("[type=checkbox]")?.click();
    await pause();
  }

  async function look() {
    for (let quiet = 0; quiet < 3; await pause())
      quiet = busy > 0 || document.querySelector("[aria-label=Loading], [data-loading]") ? 0 : quiet + 1;
    const failure = document.querySelector<HTMLElement>(".failure")?.innerText;
    return {
      buttons: [...buttons().keys()],
      failure,
      path: location.hash.split("?")[0],
      text: document.title + document.body.innerText,
    };
  }

  async function press(name: string) {
    for (let tries = 0; !buttons().has(name) && tries < 500; tries++) await pause();
    const button = buttons().get(name);
    if (!button) throw new Error(`"${name}" is not among ${[...buttons().keys()].join(", ")}`);
    const submits = button.type === "submit" && button.form;
    if (submits) await fill(submits, button);
    const before = changes;
    button.click();
    const seen = await look();
    return submits && changes === before ? { ...seen, failure: seen.failure ?? "It sent nothing." } : seen;
  }
  Object.assign(window, { crawler: { look, press } });
}

/** For each route, ways to make something new for it to show, in each state that has buttons of its own. */
function addressMakers(stage: Stage, server, api): Record<string, (() => Promise<string>)[]> {
  const operator = server.inturn.client;
  let count = 0;
  async function delivery(status: number, state?: "paused" | "disabled") {
    const type = `type${++count}`;
    const { id } = await api.webhooks.create({ url: stage.endpoint(status).url, events: [type] });
    await api.webhooks.rotateSecret(id);
    const event = await api.events.publish({ type, data: {} });
    const first = async () => (await api.deliveries.list(id)).data[0];
    await expect.poll(async () => (await first()).attempts.length, { interval: 10 }).toBe(1);
    if (state) await (state === "paused" ? api.webhooks.pause(id) : api.webhooks.update(id, { active: false }));
    const webhook = `/webhooks/${id}`;
    return {
      webhook,
      delivery: `${webhook}/deliveries/${(await first()).id}`,
      event: `/events/${event.id}`,
      type: `/catalog/${type}`,
    };
  }
  const at =
    (what: string, status = 200, state?) =>
    async () =>
      (await delivery(status, state))[what];
  const after = (make: () => Promise<unknown>, address: string) => () => make().then(() => address);
  async function rejectEvent() {
    if (!server.settings.databaseUrl) return;
    await operator.eventTypes.declare("strict", { schema: { type: "object" } });
    await query(server.settings.databaseUrl, `select inturn.publish('strict', '1', org => 'customer')`);
    await expect.poll(async () => (await api.rejectedEvents.list()).data).not.toEqual([]);
  }
  const manyEvents = Array.from({ length: 30 }, () => ({ type: "unheard", data: {} }));
  return {
    "/": [after(at("webhook", 500), "/")],
    "/webhooks/:id": [at("webhook", 500), at("webhook", 500, "paused"), at("webhook", 500, "disabled")],
    "/webhooks/:id/edit": [async () => `${await at("webhook")()}/edit`],
    "/webhooks/:id/deliveries/:deliveryId": [at("delivery"), at("delivery", 500)],
    "/events": [after(() => api.events.publishBatch(manyEvents), "/events")],
    "/events/:id": [at("event")],
    "/catalog/:name": [at("type")],
    "/rejected": [after(rejectEvent, "/rejected")],
    "/keys": [after(() => api.keys.create({ name: "typed0", role: "viewer", scopes: ["events:read"] }), "/keys")],
    "/orgs": [after(() => operator.orgs.put("spare", { name: "Spare" }), "/orgs?search=spare")],
  };
}

/** Presses each button that a route shows or leads to. Where one is out of reach, it starts afresh and retraces its way. */
async function crawl(page: Page, route: string, makers, pressed: Set<string>, check: (seen, after: string) => void) {
  const idOf = (name: string) =>
    /^frame|> (Cancel|Close|Copy)$/.test(name) ? name.replace(/.* > /, "") : `${route} ${name}`;
  for (const make of makers) {
    const ways = new Map<string, string[]>();
    let [seen, home]: any[] = [];
    const note = (way: string[]) => {
      check(seen, `${route} ${way.join(", ")}`);
      if (seen.path === home) for (const name of seen.buttons) if (!ways.has(name)) ways.set(name, way);
    };
    const press = (name: string) => page.evaluate((name) => (window as any).crawler.press(name), name);
    async function open() {
      const address = await make();
      await page.evaluate("location.hash = '/nowhere'; crawler.look()");
      seen = await page.evaluate(
        `location.hash = "${address}${address.includes("?") ? "&" : "?"}org=customer"; crawler.look()`,
      );
      home = seen.path;
    }
    await open();
    note([]);
    for (;;) {
      const left = [...ways.keys()].filter((name) => !pressed.has(idOf(name)) && !name.endsWith("> Sign out"));
      const near = seen.path === home ? left.filter((name) => seen.buttons.includes(name)) : [];
      const name = near.find((one) => !LEAVING.test(one)) ?? near[0] ?? left[0];
      if (!name) break;
      if (near.length === 0) {
        await open();
        for (const step of ways.get(name)!) await press(step);
      }
      seen = await press(name);
      pressed.add(idOf(name));
      note([...ways.get(name)!, name]);
    }
  }
}

/** Buttons that a role must come across, which shows that the crawl went deep. A viewer must meet none of them. */
const EXPECTED = {
  viewer: [],
  admin: [
    "Create webhook",
    "Rotate",
    "Skip delivery",
    "Skip the backlog…",
    "Delete webhook",
    "Revoke key",
    "End sessions",
  ],
  operator: ["Create webhook", "Rotate", "Create link", "Delete org", "Save type", "Save addresses"],
};

export function buttonTests(stage: Stage) {
  const runs = STORES.flatMap((store) => Object.keys(EXPECTED).map((role) => [role, store]));
  test.each(runs)("every button works for the role %s on %s", { timeout: 240_000 }, async (role, store) => {
    const server = await startTestServer(store, { brandName: "Acme" });
    await server.inturn.client.orgs.put("customer", { name: "Customer", allow_private: true });
    const api = server.inturn.client.forOrg("customer");
    // Reads of what was just deleted, and of a uid that is still free.
    const page = await stage.openPage({ refusals: [404], permissions: ["clipboard-write"] });
    const refused: string[] = [];
    page.on("response", (response) => {
      if (!response.ok() && response.request().method() !== "GET")
        refused.push(`${response.status()} ${response.url()}`);
    });
    await page.addInitScript(installCrawler, stage.endpoint().url);
    await page.goto((await server.api.post("/v1/console-links", { role, allow_keys: true }, { org: "customer" })).url);
    await heading(page, "Overview");

    const makers = addressMakers(stage, server, api);
    const pressed = new Set<string>();
    for (const route of ROUTES) {
      expect(route in makers || !route.includes(":"), `${route} needs an address`).toBe(true);
      await crawl(page, route, makers[route] ?? [async () => route], pressed, ({ failure, text }, after) => {
        expect.soft([failure, ...refused.splice(0)].filter(Boolean), after).toEqual([]);
        expect.soft(text, after).not.toContain("Something went wrong");
        if (role !== "operator") expect.soft(text.match(/.*inturn.*/i)?.[0], after).toBeUndefined();
      });
    }
    await page.evaluate("location.hash = '/nowhere'; crawler.press('frame > Sign out')");
    await heading(page, /Sign in/);

    const labels = [...pressed].map((id) => id.replace(/.* > /, ""));
    expect(labels).toEqual(expect.arrayContaining(["Show more", "Refresh", ...EXPECTED[role]]));
    if (role === "viewer") expect(EXPECTED.admin.filter((label) => labels.includes(label))).toEqual([]);
  });
}
