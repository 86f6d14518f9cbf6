"""The least that answers `tools/call`. Usage: mcp_server.py stdio|http PADDING

Each result has that many more characters. Over HTTP, it says where it listens as `upheld proxy` does.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def answer(request: bytes) -> bytes:
    call = json.loads(request)
    order = {"order_id": call["params"]["arguments"]["order_id"], "amount_cents": 900, "note": "x" * int(sys.argv[2])}
    result = {"content": [{"type": "text", "text": json.dumps(order)}]}
    return json.dumps({"jsonrpc": "2.0", "id": call["id"], "result": result}).encode() + b"\n"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        body = answer(self.rfile.read(int(self.headers["Content-Length"])))
        head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n" % len(body)
        self.wfile.write(head + body)


if __name__ == "__main__":
    if sys.argv[1] == "http":
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        print(f"listening on http://127.0.0.1:{server.server_port}/mcp", file=sys.stderr, flush=True)
        server.serve_forever()
    for request in sys.stdin.buffer:
        sys.stdout.buffer.write(answer(request))
        sys.stdout.buffer.flush()
