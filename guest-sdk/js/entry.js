// What jco builds: the plugin's tools, behind the `handler` interface.
import "../plugin.js";

export { handler } from "./toolcell.js";
