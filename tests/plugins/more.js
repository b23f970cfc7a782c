// Added to a new plugin.js, which has imported the rest.
import { context, exec, tools } from "./sdk/toolcell.js";

tool({
  name: "more",
  description: "Uses everything.",
  input: { url: t.string(), points: t.array(t.object({ x: t.integer(), color: t.optional(t.enum(["red"])) })) },
  files: "write",
  stores: ["*"],
  hosts: ["*"],
  tools: ["*"],
  commands: ["*"],
  async run({ url, points }) {
    const { x } = points[0];
    console.log("printed");
    fs.mkdir("/tmp/dir");
    fs.write("/tmp/dir/made", "hi\n");
    let kind;
    try {
      fs.read("absent");
    } catch (error) {
      kind = error.kind;
    }
    fs.write("/tmp/wide", Uint8Array.of(0xfe, 0xff, 0, 0xe9));
    fs.write("/tmp/gbk", Uint8Array.of(0xd6, 0xd0));
    let text = fs.readText("/tmp/wide") + fs.readText("/tmp/gbk", "gbk");
    try {
      text += fs.readText("/tmp/gbk");
    } catch (error) {
      text += error.message;
    }
    if (text !== "é中`/tmp/gbk` is not UTF-8") throw new Error(text);
    const response = await fetch(url, { method: "POST", body: JSON.stringify({ é: 1 }) });
    return {
      x,
      echo: await response.json(),
      followed: await (await fetch(`${url}old`)).text(),
      keys: new Set([...store.entries("memory")].map(([key]) => key)),
      files: fs.readdir("/tmp/dir"),
      shell: exec.run(["bash", "-c", "cat /tmp/dir/made"]).stdout,
      tree: tools.call("tree", { path: "/tmp" }).includes("made"),
      unit: context.config().unit,
      kind,
      random: Math.random(),
    };
  },
});
