import { execFileSync } from "node:child_process";
import { chownSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { freePort } from "../support/ports.js";
import { createDatabase, hasPostgres, query } from "../support/postgres.js";
import { startCluster, unprivilegedFolder } from "../support/postgres-cluster.js";
import { programs } from "../support/programs.js";
import { startServerProcess } from "../support/server-process.js";
import { openTestServer } from "../support/test-server.js";

describe.skipIf(!hasPostgres || !programs.OpenSSL)("the database's URL", () => {
  let cluster: Awaited<ReturnType<typeof startCluster>>;
  let authority: string;
  let folder: string;
  const urlWith = (search: string, host = "127.0.0.1") =>
    `postgres://postgres@${host}:${cluster.port}/postgres?${search}`;

  beforeAll(async () => {
    const { owner, ...made } = unprivilegedFolder("inturn-tls-");
    folder = made.folder;
    const create = (name: string, ...args: string[]) =>
      execFileSync(
        programs.OpenSSL,
        `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.crt`
          .split(" ")
          .concat(args),
        { cwd: folder, stdio: "ignore", ...owner },
      );
    create("authority");
    create("server", "-CA", "authority.crt", "-CAkey", "authority.key", "-addext", "subjectAltName=IP:127.0.0.1");
    authority = join(folder, "authority.crt");
    const rules = join(folder, "pg_hba.conf");
    writeFileSync(rules, "hostnossl all plain 127.0.0.1/32 trust\nhost all postgres 127.0.0.1/32 trust\n");
    if (owner.uid) chownSync(rules, owner.uid, owner.gid);
    const files = [`ssl_cert_file=${folder}/server.crt`, `ssl_key_file=${folder}/server.key`, `hba_file=${rules}`];
    cluster = await startCluster(["fsync=off", "ssl=on", ...files]);
  });
  afterAll(async () => {
    await cluster?.remove();
    rmSync(folder, { recursive: true, force: true });
  });

  async function usesTls(databaseUrl: string) {
    const name = `server_${Math.random()}`;
    const server = await openTestServer("given", { databaseUrl: `${databaseUrl}&application_name=${name}` });
    const mine = "select distinct ssl from pg_stat_ssl join pg_stat_activity using (pid) where application_name = $1";
    const rows = await query(cluster.url, mine, [name]).finally(server.stop);
    return rows.map(({ ssl }) => ssl);
  }

  test("uses TLS where it is offered, unless it says otherwise", async () => {
    for (const search of ["", "sslmode=no-verify", `sslmode=require&sslrootcert=${authority}`])
      expect(await usesTls(urlWith(search)), search).toEqual([true]);
    expect(await usesTls(urlWith("sslmode=disable"))).toEqual([false]);
    await query(cluster.url, "create role plain login superuser");
    expect(await usesTls(urlWith("").replace("postgres@", "plain@"))).toEqual([false]);
  });

  test("verifies the certificate in every mode that asks for TLS, and names the remedy", async () => {
    for (const search of ["sslmode=require", "sslmode=prefer", "sslmode=verify-ca", "sslrootcert=system"])
      await expect(usesTls(urlWith(search)), search).rejects.toThrow("sslrootcert=FILE");
    const otherName = urlWith(`sslmode=verify-ca&sslrootcert=${authority}`, "localhost");
    await expect(usesTls(otherName)).rejects.toThrow("uselibpqcompat=true");
    expect(await usesTls(`${otherName}&uselibpqcompat=true`)).toEqual([true]);
    await expect(usesTls(urlWith(`sslrootcert=${folder}/none`))).rejects.toThrow("files that exist");
    await expect(usesTls(`${await createDatabase()}?sslmode=require`)).rejects.toThrow("Turn TLS on");
  });

  test("trusts the process's authorities with sslrootcert=system", async () => {
    const env = { INTURN_DATABASE_URL: urlWith("sslrootcert=system"), NODE_EXTRA_CA_CERTS: authority };
    const server = await startServerProcess(env);
    onTestFinished(server.stop);
    expect((await server.api.request("GET", "/readyz")).status).toBe(200);
  });

  test("may name several hosts, in either of psql's ways", async () => {
    const closed = await freePort();
    for (const url of [
      `postgres://postgres@127.0.0.1:${closed},127.0.0.1:${cluster.port}/postgres?target_session_attrs=read-write`,
      `postgresql:///postgres?user=postgres&host=127.0.0.1,127.0.0.1&port=${closed},${cluster.port}`,
    ])
      expect(await usesTls(url)).toEqual([true]);
    const failure = await usesTls(`postgres://u:hunter2@127.0.0.1:${closed},127.0.0.1:x/db?`).catch(String);
    expect(failure).toMatch(/ECONNREFUSED.*Invalid URL/);
    expect(failure).not.toContain("hunter2");
  });
});
