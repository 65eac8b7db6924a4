import { HashRouter } from "react-router";
import { Failure } from "../ui/failure.js";
import { mount } from "../ui/mount.js";
import { DOCUMENT_URL } from "./audience.js";
import { parseDocument } from "./document.js";
import { Reference } from "./reference.js";

async function loadDocument() {
  const response = await fetch(DOCUMENT_URL);
  if (!response.ok) throw new Error(`The document answered ${response.status}.`);
  return parseDocument(await response.text());
}

loadDocument().then(
  (api) =>
    mount(
      <HashRouter>
        <Reference api={api} />
      </HashRouter>,
    ),
  (cause) =>
    mount(<Failure error={new Error("The reference could not be loaded. Reload the page to try again.", { cause })} />),
);
