import { expect, test } from "vitest";
import { SETTING_NAMES, settingsFromEnvironment } from "#dist/server/setting-names";
import { readSettings } from "#dist/server/settings";

const fromEnvironment = (env: object) => readSettings(settingsFromEnvironment(env));

const BAD_VALUES = {
  INTURN_HOST: ["http://localhost", "a b", "localhost:7117"],
  INTURN_PORT: ["http", "-1", "65536", "80.5"],
  INTURN_DATABASE_URL: ["mysql://u:hunter2@h/d"],
  INTURN_OPERATOR_KEY: ["hunter2", "hunter2".padEnd(23, "x")],
  INTURN_ENCRYPTION_KEY: ["hunter2", "ab".repeat(32)],
  INTURN_ALLOW_NETWORKS: ["lan", "127.0.0.0/33"],
  INTURN_NOTICE_ORG: ["café"],
  INTURN_PROPAGATE_TRACE: ["maybe"],
  INTURN_ALLOW_HTTP: ["maybe"],
  INTURN_DESTINATIONS: ["http,kafka"],
  INTURN_PROXY_URL: ["socks5://u:hunter2@h"],
  INTURN_RETRY_SCHEDULE: ["1m,5", "0s", "1m,,2m"],
  INTURN_DELIVERY_TIMEOUT: ["10", "0s", "11m"],
  INTURN_RETENTION: ["30", "-1d", "1 month"],
  INTURN_MAX_BACKLOG_AGE: ["soon"],
  INTURN_DEFAULT_ORDERING: ["random"],
  INTURN_API_VERSION: ["1\n2"],
  INTURN_USER_AGENT: ["a\r\nb: c"],
  INTURN_SMTP_URL: ["u:hunter2@mail", "smtp://", "smtp://u:hunter2@h"],
  INTURN_MAIL_FROM: ["nobody"],
  INTURN_PUBLIC_URL: ["hooks.example.com", "https://u:hunter2@hooks.example.com"],
  INTURN_FRAME_ORIGINS: ["*", "https://a.example; script-src *"],
  INTURN_BRAND_NAME: ["two\nlines", "x".repeat(81)],
  INTURN_BRAND_LOGO: ["logo.txt", "missing.png"],
  INTURN_BRAND_COLOR: ["green", "#12345"],
  INTURN_DOCS_URL: ["example.com/docs"],
  INTURN_WEBHOOK_DEFAULTS: ["[]", "null", "format=raw"],
  INTURN_LOG_LEVEL: ["loud"],
};

test.each(Object.entries(BAD_VALUES))("a bad %s is named, and a password in it is not quoted", (name, values) => {
  for (const value of values) {
    expect(() => fromEnvironment({ [name]: value }), value).toThrow(name);
    expect(() => fromEnvironment({ [name]: value })).not.toThrow("hunter2");
  }
});

test("every setting but the folder has bad values here", () => {
  expect(Object.keys(BAD_VALUES)).toHaveLength(SETTING_NAMES.length - 1);
});

test("the defaults", () => {
  expect(fromEnvironment({ INTURN_PORT: "" })).toMatchObject({
    host: "127.0.0.1",
    port: 7117,
    allowNetworks: [],
    allowHttp: false,
    retrySchedule: [1, 5, 30, 120, 300, 600, 1440, 1440].map((minutes) => minutes * 60_000),
    deliveryTimeout: 10_000,
    retention: 30 * 86_400_000,
    maxBacklogAge: undefined,
    apiVersion: "1",
  });
});

test("values as people type them give the same as the tidy form", () => {
  const typed = {
    port: " 80\r",
    host: "[::1]",
    retrySchedule: "1m, 2h",
    allowHttp: "TRUE",
    publicUrl: "https://a.example/",
  };
  const tidy = { port: 80, host: "::1", retrySchedule: ["1m", "2h"], allowHttp: true, publicUrl: "https://a.example" };
  expect(readSettings(typed)).toEqual(readSettings(tidy));
  expect(() => readSettings({ prot: 80 })).toThrow(/prot is not a setting/);
});
