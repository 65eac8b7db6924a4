import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { defineConfig, type Plugin } from "vite";

/** The server sends these siblings as they are, so it never compresses at run time. */
const precompress: Plugin = {
  name: "precompress",
  writeBundle({ dir = "" }, bundle) {
    for (const file of Object.values(bundle)) {
      if (!/\.(js|css)$/.test(file.fileName)) continue;
      const content = file.type === "chunk" ? file.code : file.source;
      writeFileSync(join(dir, `${file.fileName}.br`), brotliCompressSync(content));
      writeFileSync(join(dir, `${file.fileName}.gz`), gzipSync(content, { level: 9 }));
    }
  },
};

export default defineConfig({
  // The server may be mounted under a path.
  base: "./",
  plugins: [precompress],
  server: { proxy: { "^/(v1/|openapi.json)": "http://127.0.0.1:7117" } },
  build: {
    outDir: "../dist/console",
    emptyOutDir: true,
    reportCompressedSize: false,
    license: { fileName: "licenses.md" },
    rolldownOptions: {
      // The libraries' "use client" marks mean nothing in a page without server rendering.
      checks: { moduleLevelDirective: false, pluginTimings: false },
      input: ["index.html", "docs.html"].map((page) => join(import.meta.dirname, page)),
    },
  },
});
