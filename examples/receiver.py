"""A webhook receiver in plain Python: it verifies, stores before it answers, skips duplicates and reads the feed.
It takes the standard and compact formats, alone or in batches.

INTURN_WEBHOOK_SECRET  the webhook's whsec_ secret; during a rotation both, with a comma between
INTURN_URL             optional: the sender's address, to catch up from its feed
INTURN_API_KEY         with INTURN_URL: a key with the scope events:read
INTURN_WEBHOOK_ID      with INTURN_URL: the webhook whose events to read
INTURN_INBOX, PORT     default inturn-inbox.sqlite and 3000
"""

import base64
import hashlib
import hmac
import json
import os
import re
import sqlite3
import sys
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from contextlib import closing
from datetime import datetime, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOLERANCE_SECONDS = 300
MAX_BODY_BYTES = 2 * 1024 * 1024
stored = threading.Event()


def handle(event, db):
    """Your work. What it writes through `db` is committed exactly once, together with the mark that it is done."""
    print(event["type"], event["id"], flush=True)


def log(message):
    print(message, file=sys.stderr, flush=True)


def read_key(secret):
    match = re.fullmatch(r"whsec_([A-Za-z0-9+/_-]{32,})=*", secret.strip(" \t\r\n\"'"))
    if not match:
        sys.exit("Set INTURN_WEBHOOK_SECRET to the webhook's secret, which starts with whsec_.")
    return base64.urlsafe_b64decode(match[1] + "==")


def is_authentic(headers, body):
    timestamp = headers.get("webhook-timestamp", "")
    if not re.fullmatch(r"[0-9]{1,11}", timestamp) or abs(time.time() - int(timestamp)) > TOLERANCE_SECONDS:
        return False
    signed = f"{headers.get('webhook-id')}.{timestamp}.".encode() + body
    expected = [b"v1," + base64.b64encode(hmac.digest(key, signed, hashlib.sha256)) for key in KEYS]
    given = headers.get("webhook-signature", "").encode().split()
    return any(hmac.compare_digest(ours, theirs) for ours in expected for theirs in given)


def connect():
    return closing(sqlite3.connect(os.environ.get("INTURN_INBOX", "inturn-inbox.sqlite")))


def read_events(webhook_id, body):
    """Gives (id, body) for each event. Only the signed id tells a batch: an event's own data may be an array too."""
    if not webhook_id.startswith("batch:"):
        return [(webhook_id, body)]
    return [(event["id"], json.dumps(event)) for event in json.loads(body)]


def store(events):
    """One commit for all, since the answer is for all."""
    with connect() as db, db:
        db.executemany("insert or ignore into inbox (id, body) values (?, ?)", events)
    stored.set()


class Deliveries(BaseHTTPRequestHandler):
    timeout = 30

    def do_POST(self):
        self.send_response(self.take())
        self.end_headers()

    def take(self):
        length = self.headers.get("content-length", "")
        if not re.fullmatch(r"[0-9]{1,15}", length):
            return 411
        if int(length) > MAX_BODY_BYTES:
            return 413
        body = self.rfile.read(int(length))
        if not is_authentic(self.headers, body):
            return 400
        try:
            store(read_events(self.headers["webhook-id"], body))
        except (ValueError, KeyError, TypeError):
            return 400
        except sqlite3.Error as error:
            log(f"The inbox failed: {error}")
            return 503
        return 204


def handle_next():
    with connect() as db, db:
        row = db.execute("select id, body from inbox where body is not null order by position limit 1").fetchone()
        if row:
            event = json.loads(row[1])
            if not event.get("test"):
                handle(event, db)
            db.execute("update inbox set body = null where id = ?", (row[0],))
        return row is not None


def work():
    """Handles events in order of arrival. One that fails is tried again, and holds up the rest."""
    while True:
        stored.clear()
        try:
            if not handle_next():
                stored.wait()
        except Exception as error:
            log(f"Handling failed: {error!r}")
            time.sleep(5)


def read_feed_page():
    """Stores the next page of the feed, and tells whether there are more."""
    with connect() as db, db:
        since, cursor = db.execute("select since, cursor from place").fetchone()
        query = {"created_since": since, "webhook_id": os.environ["INTURN_WEBHOOK_ID"], "limit": 200}
        if cursor:
            query["cursor"] = cursor
        url = f"{os.environ['INTURN_URL'].rstrip('/')}/v1/webhook-events?{urllib.parse.urlencode(query)}"
        request = urllib.request.Request(url)
        request.add_unredirected_header("Authorization", f"Bearer {os.environ['INTURN_API_KEY'].strip()}")
        try:
            with urllib.request.urlopen(request, timeout=30) as response:
                page = json.load(response)
        except urllib.error.HTTPError as error:
            if error.code != 410 or not cursor:
                raise
            log("EVENTS MAY BE LOST: the place in the feed has expired. Reading on from the oldest event kept.")
            page = {"data": [], "next_cursor": None, "has_more": True}
        rows = [(event["id"], json.dumps(event)) for event in page["data"]]
        db.executemany("insert or ignore into inbox (id, body) values (?, ?)", rows)
        db.execute("update place set cursor = ?", (page["next_cursor"],))
    stored.set()
    return page["has_more"]


def catch_up():
    while True:
        try:
            if not read_feed_page():
                time.sleep(3600)
        except Exception as error:
            log(f"Reading the feed failed: {error!r}")
            time.sleep(60)


KEYS = [read_key(secret) for secret in os.environ.get("INTURN_WEBHOOK_SECRET", "").split(",")]

with connect() as db, db:
    db.execute("pragma journal_mode = wal")
    db.execute("create table if not exists inbox (position integer primary key, id text unique, body blob)")
    db.execute("create index if not exists waiting on inbox (position) where body is not null")
    db.execute("create table if not exists place (since text, cursor text)")
    now = datetime.now(timezone.utc).isoformat()
    db.execute("insert into place select ?, null where not exists (select 1 from place)", (now,))

if "INTURN_URL" in os.environ:
    if not (os.environ.get("INTURN_API_KEY") and os.environ.get("INTURN_WEBHOOK_ID")):
        sys.exit("With INTURN_URL, also set INTURN_API_KEY and INTURN_WEBHOOK_ID.")
    threading.Thread(target=catch_up, daemon=True).start()
threading.Thread(target=work, daemon=True).start()
server = ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", 3000))), Deliveries)
log(f"Receiving on port {server.server_port}")
server.serve_forever()
