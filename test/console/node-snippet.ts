/** Runs the console's Node.js code, which may import only `library`, and gives the status that it answers a request with. */
export async function runNodeSnippet(library: string, code: string, secret: string | undefined, headers, body: string) {
  let handler;
  let status;
  const names = {
    imported: await import(library),
    process: { env: { WEBHOOK_SECRET: secret } },
    app: { post: (...parts) => (handler = parts.at(-1)) },
    express: { raw() {} },
    saveOnce() {},
  };
  const script = code.replace(new RegExp(`import (.*) from "${library}"`), "const $1 = imported");
  new Function(...Object.keys(names), script)(...Object.values(names));
  await handler({ headers, body: Buffer.from(body) }, { sendStatus: (sent) => (status = sent) });
  return status;
}
