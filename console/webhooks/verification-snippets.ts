import type { Webhook } from "../../src/client/index.js";

/** For each language, the command that installs the Standard Webhooks library, and code that uses it. */
export type Snippets = Record<string, { install: string; code: string }>;

const NODE_INSTALL = "npm install standardwebhooks";

function nodeCode(verifier: string, settings: string): string {
  return `import { ${verifier} } from "standardwebhooks";

const verifier = new ${verifier}(${settings});

// Verify the bytes as they came: parsing and serialising again would change them.
app.post("/webhooks", express.raw({ type: "*/*", limit: "2mb" }), async (request, response) => {
  let event;
  try {
    event = verifier.verify(request.body, request.headers);
  } catch {
    return response.sendStatus(400);
  }
  // An event can come twice, with the same id.
  await saveOnce(request.headers["webhook-id"], event);
  response.sendStatus(204);
});`;
}

const PYTHON = `import os
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

verifier = Webhook(os.environ["WEBHOOK_SECRET"])

@app.post("/webhooks")
def receive():
    try:
        event = verifier.verify(request.get_data(), dict(request.headers))
    except (WebhookVerificationError, ValueError):
        return "", 400
    # An event can come twice, with the same id.
    save_once(request.headers["webhook-id"], event)
    return "", 204`;

const GO = `verifier, err := standardwebhooks.NewWebhook(os.Getenv("WEBHOOK_SECRET"))
if err != nil {
	log.Fatal(err)
}

http.HandleFunc("POST /webhooks", func(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 2<<20))
	if err != nil || verifier.Verify(body, r.Header) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	// An event can come twice, with the same id.
	if saveOnce(r.Header.Get("webhook-id"), body) != nil {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	w.WriteHeader(http.StatusNoContent)
})`;

export function verificationSnippets({ id, public_key }: Pick<Webhook, "id" | "public_key">): Snippets {
  if (public_key) {
    return { "Node.js": { install: NODE_INSTALL, code: nodeCode("WebhookAsymmetric", `"${id}", ["${public_key}"]`) } };
  }
  return {
    "Node.js": { install: NODE_INSTALL, code: nodeCode("Webhook", "process.env.WEBHOOK_SECRET") },
    Python: { install: "pip install standardwebhooks", code: PYTHON },
    Go: { install: "go get github.com/standard-webhooks/standard-webhooks/libraries/go", code: GO },
  };
}
