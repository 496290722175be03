"""A small service that follows its config file while it runs.

python samples/service.py samples/fieldfilter.toml 8000
curl --data-binary @samples/letter-1.png localhost:8000/extract
curl --data-binary @samples/letter-1.png 'localhost:8000/feedback?zip=76801'
curl localhost:8000/health
"""

import json
import logging
import sys
from dataclasses import asdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from fieldfilter import Extractor, FieldFilter, FieldFilterError, read_pages

MOST_BYTES = 50 * 2**20


def serve(config, port):
    extractor = Extractor()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply(200, digits.status())

        def do_POST(self):
            url, size = urlsplit(self.path), self.headers.get("Content-Length", "")
            if not size.isdecimal() or int(size) > MOST_BYTES:
                return self.reply(413, {"error": f"send a scan of at most {MOST_BYTES} bytes"})
            scan = self.rfile.read(int(size))
            try:
                if url.path == "/feedback":
                    digits.feedback(scan, parse_qs(url.query, keep_blank_values=True))
                    return self.reply(202, {})
                pages = [
                    {"member": result.member, "fields": [asdict(f) for f in extractor(result)]}
                    for result in map(digits.filter, read_pages(scan))
                ]
            except FieldFilterError as error:
                return self.reply(400, {"error": str(error)})
            return self.reply(200, pages)

        def reply(self, status, content):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

        def log_message(self, *_):
            """Request lines would put keyed values into the log."""

    with (
        FieldFilter.from_config(config, watch=True, pipeline=extractor) as digits,
        ThreadingHTTPServer(("127.0.0.1", port), Handler) as server,
    ):
        print(f"Serving on port {server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO)
    serve(sys.argv[1], int(sys.argv[2]))
