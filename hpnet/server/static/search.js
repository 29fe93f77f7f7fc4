// Finding a street or a past sale by typing.

import { ask, byId, element } from "./requests.js";

export function offerSearch(choose, complain) {
  const input = byId("search"), list = byId("matches");
  let matches = [], active = -1, timer;

  function show(found, said = "") {
    [matches, active] = [found, -1];
    const items = found.map((match, at) => {
      const item = element("li", { id: `match-${at}`, role: "option" }, match.title, element("small", {}, match.detail));
      item.onclick = () => pick(at);
      return item;
    });
    list.replaceChildren(...items, ...(said && !items.length ? [element("li", {}, said)] : []));
    list.hidden = !list.children.length;
    input.ariaExpanded = String(!list.hidden);
    input.removeAttribute("aria-activedescendant");
  }

  function pick(at) {
    input.value = matches[at].title;
    choose(matches[at]);
    show([]);
  }

  async function search() {
    const typed = input.value.trim();
    const found = typed ? await (await ask("search", { typed })).json() : [];
    if (typed === input.value.trim()) show(found, typed && "Nothing matches.");
  }

  input.oninput = (event) => {
    event.stopPropagation();
    clearTimeout(timer);
    timer = setTimeout(() => search().catch(complain), 120);
  };
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape" || event.key === "Tab") show([]);
    if (!matches.length || !(step || event.key === "Enter")) return;
    event.preventDefault();
    if (!step) return pick(Math.max(active, 0));
    active = Math.min(Math.max(active + step, 0), matches.length - 1);
    [...list.children].forEach((item, at) => (item.ariaSelected = String(at === active)));
    input.setAttribute("aria-activedescendant", `match-${active}`);
  };
}
