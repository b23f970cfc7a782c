import { fs, store, t, tool } from "./sdk/toolcell.js";

tool({
  name: "count_words",
  description: "Count the words of a text file, and add them to the project's running total.",
  input: { path: t.string("The file, relative to the workspace.") },
  files: "read",
  stores: ["memory"],
  run({ path }) {
    const words = fs.readText(path).split(/\s+/).filter(Boolean).length;
    const total = (store.get("memory", "words_counted") ?? 0) + words;
    store.put("memory", "words_counted", total);
    return { words, total };
  },
});
