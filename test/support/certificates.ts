import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { programs } from "./programs.js";

/** A private authority, with a certificate for hooks.example and localhost, and one for a client. */
export function createAuthority(name = "Test") {
  const folder = mkdtempSync(join(tmpdir(), "inturn-tls-"));
  const path = (file: string) => join(folder, file);
  function issue(role: string, extra: string) {
    const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=${name}-${role}`;
    const files = `-keyout ${role}.key -out ${role}.pem`;
    execFileSync(programs.OpenSSL!, `${args} ${files} ${extra}`.split(" "), { cwd: folder, stdio: "pipe" });
    return { cert: readFileSync(path(`${role}.pem`), "utf8"), key: readFileSync(path(`${role}.key`), "utf8") };
  }
  const signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE";
  return {
    ca: issue("ca", "-addext keyUsage=keyCertSign").cert,
    host: issue("host", `${signed} -addext subjectAltName=DNS:hooks.example,DNS:localhost`),
    client: issue("client", signed),
    /** The files are ca.pem, host.pem, host.key, client.pem and client.key. */
    path,
    remove: () => rmSync(folder, { recursive: true }),
  };
}
export type Authority = ReturnType<typeof createAuthority>;
