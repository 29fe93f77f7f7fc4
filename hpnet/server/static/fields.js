// The form's fields, made from the model's columns.

import { byId, element } from "./requests.js";

const LONGEST_MENU = 40;

export class Fields {
  constructor(descriptions) {
    this.inputs = new Map();
    this.labels = new Map(descriptions.map((each) => [each.name, each.label]));
    this.copied = new Set(); // The fields that hold what a past sale put there.
    this.numbers = new Set(descriptions.filter((each) => each.kind === "number").map((each) => each.name));
    byId("leading").replaceChildren();
    byId("folded").replaceChildren();
    descriptions.forEach((field, at) => {
      const [input, ...rest] = control(field, `choices-${at}`);
      input.dataset.column = field.name;
      input.oninput = () => this.typed(field);
      this.inputs.set(field.name, input);
      const className = field.kind === "passage" ? "wide" : "";
      byId(field.leading ? "leading" : "folded").append(element("label", { className }, field.label, input), ...rest);
    });
    byId("more").hidden = !byId("folded").children.length;
  }

  /** What has been typed, without the blanks. */
  texts() {
    const typed = [...this.inputs].map(([name, input]) => [name, input.value.trim()]);
    return Object.fromEntries(typed.filter(([, text]) => text));
  }

  /** The same for the server. 1.5 is sent as a number, whatever decimal mark the sales had. */
  house() {
    const plain = (name, text) => this.numbers.has(name) && /^-?\d+(\.\d+)?$/.test(text);
    const cells = Object.entries(this.texts());
    return Object.fromEntries(cells.map(([name, text]) => [name, plain(name, text) ? Number(text) : text]));
  }

  fill(cells) {
    for (const [name, text] of Object.entries(cells)) {
      if (this.inputs.has(name)) this.inputs.get(name).value = text;
    }
  }

  /** Start again from a past sale's cells. */
  copy(cells) {
    this.clear();
    this.fill(cells);
    this.copied = new Set(Object.keys(cells).filter((name) => cells[name]));
  }

  /** A copied size would contradict a typed one that overlaps it, so the model infers it instead. */
  typed(field) {
    this.copied.delete(field.name);
    const stale = field.overlaps.filter((name) => this.copied.delete(name));
    if (!stale.length) return;
    this.fill(Object.fromEntries(stale.map((name) => [name, ""])));
    const names = stale.map((name) => this.labels.get(name)).join(", ");
    byId("emptied").textContent = `Emptied, since you changed ${field.label}: ${names}. The model assumes what you do not type.`;
  }

  clear() {
    this.copied.clear();
    byId("emptied").textContent = "";
    for (const input of this.inputs.values()) input.value = "";
  }

  /** Mark the field that the server refused, and no other. */
  mark(refused) {
    for (const [name, input] of this.inputs) {
      input.ariaInvalid = String(name === refused);
      if (name === refused && input.closest("details")) input.closest("details").open = true;
    }
  }
}

function control(field, listId) {
  const options = field.choices.map((choice) => element("option", { value: choice }, choice));
  if (field.kind === "passage") return [element("textarea", { rows: 4 })];
  if (options.length && options.length <= LONGEST_MENU) {
    return [element("select", {}, element("option", { value: "" }, field.blank ?? "Not known"), ...options)];
  }
  const input = element("input", { placeholder: field.blank ?? (field.typical && `e.g. ${field.typical}`) });
  if (field.kind === "date") input.type = "date";
  // A phone's keypad for decimals has no minus sign, which coordinates need.
  if (field.kind === "number" && field.typical) input.inputMode = "decimal";
  if (!options.length) return [input];
  input.setAttribute("list", listId);
  return [input, element("datalist", { id: listId }, ...options)];
}
