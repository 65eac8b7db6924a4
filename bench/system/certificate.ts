import { readFileSync } from "node:fs";
import { join } from "node:path";
import { startProgram } from "./program.js";

/** A self-signed certificate for 127.0.0.1. A sender trusts it through `NODE_EXTRA_CA_CERTS=file`. */
export async function createCertificate(folder: string) {
  const [keyFile, file] = [join(folder, "key.pem"), join(folder, "certificate.pem")];
  const request = "req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=sink".split(" ");
  const names = ["-addext", "subjectAltName=IP:127.0.0.1"];
  await startProgram("openssl", [...request, ...names, "-keyout", keyFile, "-out", file]).succeeded();
  return { file, key: readFileSync(keyFile), cert: readFileSync(file) };
}
