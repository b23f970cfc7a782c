// Runs each line of stdin in a new just-bash instance, over the directory in the first argument if
// there is one. Answers with a line of JSON: the seconds that it took, and its stdout.
import { createInterface } from "node:readline";
import { Bash, OverlayFs } from "just-bash";

const root = process.argv[2];
for await (const line of createInterface({ input: process.stdin })) {
  const start = process.hrtime.bigint();
  const fs = root && new OverlayFs({ root });
  const { stdout } = await new Bash(fs && { fs, cwd: fs.getMountPoint() }).exec(line);
  console.log(JSON.stringify([Number(process.hrtime.bigint() - start) / 1e9, stdout]));
}
