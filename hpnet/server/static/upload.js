// A file that is dropped or chosen comes back valued.

import { ask, byId, element } from "./requests.js";

export function offerUpload(mostBytes, terms) {
  const input = byId("file"), status = byId("file-status");

  async function valued(file) {
    const [, stem, ending] = file.name.match(/^(.*?)(?:\.([^.]*))?$/s);
    const format = (ending ?? "").toLowerCase();
    if (!input.accept.split(",").includes(`.${format}`)) throw new Error(`Choose a file that ends in ${input.accept.replaceAll(",", ", ")}.`);
    if (file.size > mostBytes) throw new Error(`The limit is ${mostBytes / 1e6} MB. Split the file, or use hpnet predict.`);
    const response = await ask("file", [["format", format], ...terms()], file);
    const download = `${stem}_${response.headers.get("Content-Disposition").match(/"(.*)"/)[1]}`;
    const link = element("a", { href: URL.createObjectURL(await response.blob()), download }, download);
    status.replaceChildren(link, `: ${decodeURIComponent(response.headers.get("X-Summary"))}`);
    link.click();
  }

  function send(file) {
    if (!file) return;
    URL.revokeObjectURL(status.querySelector("a")?.href ?? "");
    Object.assign(status, { className: "", textContent: `Valuing ${file.name}…` });
    status.scrollIntoView({ block: "nearest" });
    valued(file)
      .catch((error) => Object.assign(status, { className: "warning", textContent: error.message }))
      .finally(() => (input.value = ""));
  }

  input.oninput = (event) => event.stopPropagation();
  input.onchange = () => send(input.files[0]);
  document.ondragover = document.ondragleave = document.ondrop = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", event.type === "dragover");
    if (event.type === "drop") send(event.dataTransfer.files[0]);
  };
}
