// Runs test/*.test.ts with Node's test runner, after esbuild has made JavaScript of them.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { build } from "esbuild";

const outdir = fs.mkdtempSync(path.join(os.tmpdir(), "parley-web-"));
try {
  await build({ entryPoints: ["test/*.test.ts"], outdir, bundle: true, platform: "node", sourcemap: "inline" });
  const args = ["--enable-source-maps", "--test", "--test-reporter=spec", ...fs.readdirSync(outdir)];
  // Browsers have JSON.rawJSON, which Node 20 keeps behind a flag.
  if (!JSON.rawJSON) args.unshift("--harmony-json-parse-with-source");
  process.exitCode = spawnSync(process.execPath, args, { cwd: outdir, stdio: "inherit" }).status ?? 1;
} finally {
  fs.rmSync(outdir, { recursive: true });
}
