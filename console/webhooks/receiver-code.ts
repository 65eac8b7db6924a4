// What a customer pastes into a receiver. `saveOnce` is theirs: it stores events in one commit, and skips known ids.

// A handler's start and end are the same whichever signature it checks in between.

export const NODE_START = `// Verify the bytes as they came: parsing and serialising again would change them.
app.post("/webhooks", express.raw({ type: "*/*", limit: "2mb" }), async (request, response) => {`;

export const NODE_END = `  const events = id.startsWith("batch:") ? body.map((event) => [event.id, event]) : [[id, body]];
  // An event can come twice, with the same id.
  await saveOnce(events);
  response.sendStatus(204);
});`;

export const PYTHON_START = `# Gives the status to answer. Pass the raw bytes: request.get_data() in Flask, request.body in Django.
def receive(headers, body):
    webhook_id, timestamp = headers.get("webhook-id", ""), headers.get("webhook-timestamp", "")
    if not re.fullmatch("[0-9]{1,11}", timestamp) or abs(time.time() - int(timestamp)) > 300:
        return 400`;

export const PYTHON_END = `    parsed = json.loads(body)
    is_batch = webhook_id.startswith("batch:")
    # An event can come twice, with the same id.
    save_once([(event["id"], event) for event in parsed] if is_batch else [(webhook_id, parsed)])
    return 204`;

export function nodeCode(verifier: string, settings: string): string {
  return `import { ${verifier} } from "standardwebhooks";

const verifier = new ${verifier}(${settings});

${NODE_START}
  let body;
  try {
    body = verifier.verify(request.body, request.headers);
  } catch {
    return response.sendStatus(400);
  }
  const id = request.headers["webhook-id"];
${NODE_END}`;
}

export const PYTHON = `import base64, hmac, json, os, re, time

KEY = base64.urlsafe_b64decode(os.environ["WEBHOOK_SECRET"].strip().removeprefix("whsec_") + "==")

${PYTHON_START}
    digest = hmac.digest(KEY, f"{webhook_id}.{timestamp}.".encode() + body, "sha256")
    signatures = headers.get("webhook-signature", "").encode().split()
    if not any(hmac.compare_digest(b"v1," + base64.b64encode(digest), one) for one in signatures):
        return 400
${PYTHON_END}`;

export const GO = `import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"
)

type Event struct {
	ID   string
	Body json.RawMessage
}

func isAuthentic(header http.Header, body []byte) bool {
	secret := strings.TrimPrefix(strings.TrimSpace(os.Getenv("WEBHOOK_SECRET")), "whsec_")
	key, err := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(secret))
	if err != nil || len(key) == 0 {
		panic("Set WEBHOOK_SECRET to the webhook's secret.")
	}
	timestamp := header.Get("webhook-timestamp")
	sent, err := strconv.ParseInt(timestamp, 10, 64)
	if err != nil || math.Abs(float64(time.Now().Unix())-float64(sent)) > 300 {
		return false
	}
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(header.Get("webhook-id") + "." + timestamp + "."))
	mac.Write(body)
	expected := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	for _, signature := range strings.Fields(header.Get("webhook-signature")) {
		if hmac.Equal([]byte(signature), []byte(expected)) {
			return true
		}
	}
	return false
}

func readEvents(id string, body []byte) (events []Event, err error) {
	if !strings.HasPrefix(id, "batch:") {
		return []Event{{id, body}}, nil
	}
	var items []json.RawMessage
	err = json.Unmarshal(body, &items)
	for _, item := range items {
		var named struct{ ID string }
		if err := json.Unmarshal(item, &named); err != nil {
			return nil, err
		}
		events = append(events, Event{named.ID, item})
	}
	return events, err
}

// http.HandleFunc("/webhooks", receive)
func receive(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 2<<20))
	if err != nil || !isAuthentic(r.Header, body) {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	// An event can come twice, with the same id.
	if events, err := readEvents(r.Header.Get("webhook-id"), body); err != nil || saveOnce(events) != nil {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}`;
