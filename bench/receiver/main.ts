// The receiver's rows alone: npx tsx bench/receiver/main.ts
import { measureInbox } from "./inbox.js";
import { measureVerify } from "./verify.js";

function print(title: string, rows: Record<string, number>[]) {
  const round = (value: number) => Number(value.toFixed(value < 100 ? 2 : 0));
  console.log(title);
  console.table(
    rows.map((row) => Object.fromEntries(Object.entries(row).map(([name, value]) => [name, round(value)]))),
  );
}

print("Verifications a second, against the standardwebhooks package", await measureVerify());
print("Deliveries a second, against a plain receiver that commits one row per request", [
  await measureInbox(),
  await measureInbox({ objects: 0 }),
]);
