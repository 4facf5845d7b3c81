// An address that names no page.

import { h } from "../lib/dom.js";
import { href } from "../lib/route.js";
import { heading } from "../ui/parts.js";

export const title = () => "No such page";

export const load = async () => ({});

export const view = () => heading(title(), h("a", { href: href("overview") }, "Go to the overview"));
