import { beforeAll, describe } from "vitest";
import { programs } from "../support/programs.js";
import { accessTests } from "./access.js";
import { batchTests } from "./batches.js";
import { brandTests } from "./brand.js";
import { buttonTests } from "./buttons.js";
import { catalogTests } from "./catalog.js";
import { connectionTests } from "./connections.js";
import { deploymentTests } from "./deployments.js";
import { formTests } from "./forms.js";
import { mishapTests } from "./mishaps.js";
import { nginxTests } from "./nginx.js";
import { onCallTests } from "./on-call.js";
import { screenTests } from "./screens.js";
import { sessionTests } from "./sessions.js";
import { signingTests } from "./signing.js";
import { type Stage, setStage } from "./stage.js";
import { walkTests } from "./walk.js";

// One file, so that the suite starts one browser.
describe.skipIf(!programs.Chromium)("the console in Chromium", { timeout: 120_000 }, () => {
  const stage = {} as Stage;
  beforeAll(async () => {
    Object.assign(stage, await setStage());
    return stage.close;
  });

  describe("mending a webhook", () => walkTests(stage));
  describe("on call", () => onCallTests(stage));
  describe("forms", () => formTests(stage));
  describe("batches", () => batchTests(stage));
  describe("sign-in and queues", () => connectionTests(stage));
  describe("the catalog", () => catalogTests(stage));
  describe("signing", () => signingTests(stage));
  describe("access", () => accessTests(stage));
  describe("other deployments", () => deploymentTests(stage));
  describe("sessions", () => sessionTests(stage));
  describe("mishaps", () => mishapTests(stage));
  describe("under a brand", () => brandTests(stage));
  describe("behind a proxy", () => nginxTests(stage));
  describe("buttons", () => buttonTests(stage));
  describe("every screen", () => screenTests(stage));
});
