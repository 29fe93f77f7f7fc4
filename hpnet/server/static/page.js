// The page: whenever the form changes, the server's valuation is shown beside it.

import { Fields } from "./fields.js";
import { SalesMap } from "./map.js";
import { ask, byId } from "./requests.js";
import { offerSearch } from "./search.js";
import { offerUpload } from "./upload.js";

const rejected = new Set();
let form, fields, map, timer, latest = 0;

const filled = (...ids) => ids.filter((id) => byId(id).value).map((id) => [id, byId(id).value]);

async function start() {
  const typed = fields?.texts() ?? {};
  form = await (await ask("form")).json();
  byId("house").hidden = false;
  fields = new Fields(form.fields);
  fields.fill(typed);
  byId("search-label").textContent = form.addressed ? "Find a street or a past sale" : "Find a past sale by its reference";
  byId("date-offer").hidden = !form.dated;
  byId("prepared_by").value ||= form.prepared_by;
  byId("welcome").textContent = `Say what you know of the home, and leave the rest empty. Its value will appear here, from ${form.sales.toLocaleString("en")} past sales.`;
  byId("place").hidden = !form.map;
  map = form.map && new SalesMap(byId("map"), form.map, place);
  if (form.tiles) offerTiles();
  offerSearch(choose, complain);
  offerUpload(form.most_file_bytes, () => filled("as_of"));
}

function offerTiles() {
  const host = new URL(form.tiles).host;
  byId("tiles-offer").hidden = false;
  byId("tiles-offer").lastElementChild.textContent = `Show streets. This tells ${host} which area you are looking at.`;
  byId("tiles").onchange = () => {
    const credit = host.includes("openstreetmap") ? "© OpenStreetMap contributors" : `Streets: ${host}`;
    map.tileAddress = byId("tiles").checked ? form.tiles : null;
    byId("credit").textContent = map.tileAddress ? credit : "";
    map.draw();
  };
  byId("tiles").onchange();
}

function writePlace(point) {
  const [east, north] = map.toCoordinates(point).map((value) => String(Number(value.toFixed(7))));
  const [first, second] = form.map.fields;
  fields.fill(second ? { [first]: east, [second]: north } : { [first]: `POINT (${east} ${north})` });
}

/** A click also gives the area, such as the postcode, of the nearest sale. */
function place(point) {
  const area = form.map.area;
  if (area) fields.fill({ [area.name]: area.labels[area.codes[map.nearestSale(point)]] });
  writePlace(point);
  update();
}

function choose(match) {
  if (match.kind === "sale") fields.copy(match.cells);
  else fields.fill(match.cells);
  rejected.clear();
  byId("address").value = match.address;
  if (match.place && map) {
    writePlace(match.place);
    map.goTo(match.place);
  }
  update();
}

function showHome() {
  const texts = fields.texts(), written = form.map.fields.map((name) => texts[name] ?? "").join(" ");
  const coordinates = written.match(/-?\d+(\.\d+)?/g) ?? [];
  map.home = coordinates.length === 2 ? map.toPoint(coordinates.map(Number)) : null;
  map.draw();
}

/** `html` is the server's own, in which every cell is escaped. */
function show(html, error) {
  byId("result").innerHTML = html;
  byId("result").ariaBusy = "false";
  byId("print").disabled = !html;
  byId("welcome").hidden = Boolean(html || error);
  byId("problem").hidden = !error;
  byId("problem").textContent = error?.message ?? "";
  byId("glance").textContent = html ? `${byId("estimate").textContent}, confidence ${byId("confidence").textContent}` : error?.message ?? "";
  fields?.mark(error?.field);
}

function complain(error) {
  byId("sign-in").hidden = error.status !== 401;
  const unasked = error.status === 401 && !sessionStorage.getItem("token");
  if (!unasked) show("", error.status === 401 ? new Error("That is not this server's token.") : error);
}

async function valuation() {
  const house = fields.house();
  if (!Object.keys(house).length) return "";
  const parameters = [...filled("as_of", "address", "prepared_by"), ...[...rejected].map((name) => ["reject", name])];
  const response = await ask("sheet", parameters, JSON.stringify([house]));
  if (response.headers.get("X-Model") !== form.model) await start();
  return response.text();
}

/** An answer that a later question has overtaken is dropped. */
async function update() {
  const turn = ++latest;
  clearTimeout(timer);
  if (map) showHome();
  byId("result").ariaBusy = "true";
  try {
    const html = await valuation();
    if (turn === latest) show(html);
  } catch (error) {
    if (turn === latest) complain(error);
  }
}

byId("house").oninput = () => {
  byId("result").ariaBusy = "true";
  latest++;
  clearTimeout(timer);
  timer = setTimeout(update, 200);
};
byId("house").onsubmit = (event) => event.preventDefault();
byId("result").onclick = async ({ target }) => {
  if (target.dataset.reject) rejected.add(target.dataset.reject);
  else if (target.id === "restore") rejected.clear();
  else return;
  await update();
  (byId("restore") ?? byId("result")).focus({ preventScroll: true });
};
byId("clear").onclick = () => {
  for (const id of ["search", "address", "as_of"]) byId(id).value = "";
  fields.clear();
  rejected.clear();
  map?.showAll();
  update();
};
byId("print").onclick = () => print();
byId("zoom-in").onclick = () => map.zoom(2);
byId("zoom-out").onclick = () => map.zoom(0.5);
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  byId("sign-in").hidden = true;
  start().then(update, complain);
};
start().catch(complain);
