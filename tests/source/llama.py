"""A server that answers as the documented API of llama.cpp's does, with no model behind it.
As a program, it prints its URL and runs until its input ends."""
import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(content):
    message = {"role": "assistant", "content": content}
    return 200, {"object": "chat.completion", "model": "mock",
                 "choices": [{"index": 0, "finish_reason": "stop", "message": message}]}


def usual_answer(request):
    task, material = (message["content"] for message in request["messages"])
    name = re.match(r"Function: (.*)", material)[1]
    return completion(f"Change {name}:\n\t<img src=x>" if "smallest change" in task else
                      f"All about <b>{name}</b>.")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.headers, request))
        status, body = self.server.answer(request) if self.path == "/v1/chat/completions" else (
            404, {"error": {"code": 404, "message": "File Not Found", "type": "not_found_error"}})
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Location", self.path)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


class Llama(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.answer = [], usual_answer
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, address)

    def stop(self):
        self.shutdown()
        self.server_close()


if __name__ == "__main__":
    print(Llama().url, flush=True)
    sys.stdin.read()
