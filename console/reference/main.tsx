import { HashRouter } from "react-router";
import { Failure } from "../ui/failure.js";
import { mount } from "../ui/mount.js";
import { parseDocument } from "./document.js";
import { Reference } from "./reference.js";

async function loadDocument() {
  const response = await fetch("openapi.json");
  if (!response.ok) throw new Error(`\`openapi.json\` answered ${response.status}. Reload the page to try again.`);
  return parseDocument(await response.text());
}

loadDocument().then(
  (api) =>
    mount(
      <HashRouter>
        <Reference api={api} />
      </HashRouter>,
    ),
  (error) => mount(<Failure error={error} />),
);
