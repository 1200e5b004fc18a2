"""A server that answers as the documented API of llama.cpp's does, with no model behind it.
As a program, it prints its URL and runs until its input ends."""
import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(content, finish_reason="stop", **more):
    message = {"role": "assistant", "content": content}
    return 200, {"object": "chat.completion", "model": "mock", **more,
                 "choices": [{"index": 0, "finish_reason": finish_reason, "message": message}]}


def usual_answer(request):
    task, material = (message["content"] for message in request["messages"])
    name = re.match(r"Function: (.*)", material)[1]
    return completion(f"Change {name}:\n\t<img src=x>" if "smallest change" in task else
                      f"All about <b>{name}</b>.")


def refusal(message, parameter=None):
    return 400, {"error": {"message": message, "type": "invalid_request_error", "param": parameter}}


def reasoning_answer(request):
    """As OpenAI's reasoning models answer. This one thinks for 3,000 tokens."""
    if "max_tokens" in request:
        return refusal("Unsupported parameter: 'max_tokens' is not supported with this model. "
                       "Use 'max_completion_tokens' instead.", "max_tokens")
    if request.get("temperature", 1) != 1:
        return refusal("Unsupported value: 'temperature' does not support 0 with this model. "
                       "Only the default (1) value is supported.", "temperature")
    if (limit := request.get("max_completion_tokens", 100000)) <= 3000:
        return completion("", "length",
                          usage={"completion_tokens_details": {"reasoning_tokens": limit}})
    return usual_answer(request)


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
