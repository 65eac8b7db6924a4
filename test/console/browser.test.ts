import { beforeAll, describe } from "vitest";
import { programs } from "../support/programs.js";
import { accessTests } from "./access.js";
import { catalogTests } from "./catalog.js";
import { deploymentTests } from "./deployments.js";
import { formTests } from "./forms.js";
import { screenTests } from "./screens.js";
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
  describe("forms", () => formTests(stage));
  describe("the catalog", () => catalogTests(stage));
  describe("signing", () => signingTests(stage));
  describe("access", () => accessTests(stage));
  describe("other deployments", () => deploymentTests(stage));
  describe("every screen", () => screenTests(stage));
});
