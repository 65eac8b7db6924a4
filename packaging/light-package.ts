import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { posix as path } from "node:path";

export interface LightPackage {
  name: string;
  description: string;
  /** Each of its entries, and the entry of `inturn` that it is. */
  entries: Record<string, string>;
  /** Loaded only when they are used. */
  optionalPeers?: string[];
}

/** The API's types are derived from TypeBox schemas. Its declarations are copied in, and none of its code. */
const TYPEBOX = "@sinclair/typebox";
const TYPEBOX_SOURCE = `node_modules/${TYPEBOX}/build/esm`;
const TYPEBOX_COPY = "typebox";

/** An import or re-export as the compiler writes it, static or not. */
const IMPORT = /(?<=^(?:import|export) (?:[^;"']*? from )?["']|\bimport\(["'])[^"']+/gm;
const DECLARATION = /\.d\.m?ts$/;

const sourceOf = (file: string) => file.replace(new RegExp(`^${TYPEBOX_COPY}/`), `${TYPEBOX_SOURCE}/`);

/** Copies the files and all that they import. Throws at a package that the user would not have. */
function copyWithImports(roots: string[], folder: string, { name, optionalPeers = [] }: LightPackage): void {
  const files = new Set(roots);
  for (const file of files) {
    const isDeclaration = DECLARATION.test(file);
    const text = readFileSync(sourceOf(file), "utf8").replaceAll(IMPORT, (specifier) => {
      if (specifier.startsWith(".")) {
        const target = path.join(path.dirname(file), specifier);
        files.add(isDeclaration ? target.replace(/\.(m?)js$/, ".d.$1ts") : target);
      } else if (isDeclaration && specifier === TYPEBOX) {
        files.add(`${TYPEBOX_COPY}/index.d.mts`);
        return path.relative(path.dirname(file), `${TYPEBOX_COPY}/index.mjs`);
      } else if (!isBuiltin(specifier) && (isDeclaration || !optionalPeers.includes(specifier))) {
        throw new Error(`${file} imports ${specifier}, which ${name} must do without.`);
      }
      return specifier;
    });
    mkdirSync(path.join(folder, path.dirname(file)), { recursive: true });
    writeFileSync(path.join(folder, file), text);
  }
}

/** Fills `folder` with a package made of the built files of `inturn`, so that no logic exists twice. */
export function assemble(light: LightPackage, folder: string): void {
  const { name, description, entries, optionalPeers } = light;
  const { version, keywords, license, type, engines, exports, dependencies } = JSON.parse(
    readFileSync("package.json", "utf8"),
  );
  const own = Object.entries(entries).map(([entry, original]): [string, Record<string, string>] => [
    entry,
    exports[original],
  ]);
  copyWithImports(
    own.flatMap(([, conditions]) => Object.values(conditions).map(path.normalize)),
    folder,
    light,
  );

  const forEachPeer = (value: (peer: string) => unknown) =>
    optionalPeers && Object.fromEntries(optionalPeers.map((peer) => [peer, value(peer)]));
  const manifest = {
    ...{ name, version, description, keywords, license, type, engines },
    exports: { ...Object.fromEntries(own), "./package.json": "./package.json" },
    peerDependencies: forEachPeer((peer) => dependencies[peer]),
    peerDependenciesMeta: forEachPeer(() => ({ optional: true })),
  };
  writeFileSync(path.join(folder, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
  cpSync(`packaging/${name}.md`, path.join(folder, "README.md"));
  cpSync("LICENSE", path.join(folder, "LICENSE"));
  const typebox = path.join(folder, TYPEBOX_COPY);
  if (existsSync(typebox)) cpSync(`node_modules/${TYPEBOX}/license`, path.join(typebox, "LICENSE"));
}
