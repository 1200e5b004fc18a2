"""A stand-in for Pyroscope with its default limits, after Distributor.Push in its source, and a
strict reader of pprof."""
import gzip
import json
import re
import sys
import threading
import time
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product

PATH = "/push.v1.PusherService/Push"
MIB = 1 << 20
SUCCESS = 200, {"Content-Type": "application/proto"}, b""
STATUSES = {"invalid_argument": 400, "resource_exhausted": 429}


def varint(data, at):
    value = shift = 0
    while data[at] & 128:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def fields(data):
    """A protobuf message's values, as a list for each field number."""
    found, at = defaultdict(list), 0
    while at < len(data):
        key, at = varint(data, at)
        if key & 7 == 1:
            value, at = int.from_bytes(data[at:at + 8], "little"), at + 8
        else:
            value, at = varint(data, at)
        if key & 7 > 1:
            require(key & 7 == 2 and at + value <= len(data), "not protobuf")
            value, at = data[at:at + value], at + value
        found[key >> 3].append(value)
    return found


def packed(pieces):
    data, at, numbers = b"".join(pieces), 0, []
    while at < len(data):
        number, at = varint(data, at)
        numbers.append(number)
    return numbers


def one(message, number):
    return message[number][-1] if message[number] else 0


class Refusal(Exception):
    def __init__(self, message, code="invalid_argument"):
        super().__init__(message)
        self.code = code


def require(condition, message, code="invalid_argument"):
    if not condition:
        raise Refusal(message, code)


class Pprof:
    """Refuses what Parca or Pyroscope would: ids must count from 1 in each table, and every
    reference and string must be valid."""

    def __init__(self, data):
        plain = gzip.decompress(data)
        top = fields(plain)
        self.size, self.time_ns, self.duration_ns = len(plain), one(top, 9), one(top, 10)
        self.strings = [string.decode() for string in top[6]]
        require(self.strings[0] == "", "string 0 is not empty")
        self.types = [self.pair(fields(value)) for value in top[1]]
        self.period_type = self.pair(fields(one(top, 11)))
        require(self.types and "-" not in str(self.types), "bad sample types")
        mappings, locations, functions = (self.table(top[number]) for number in (3, 4, 5))
        self.files = {(self.text(m, 5), self.text(m, 6)) for m in mappings.values()}
        require(all(one(mapping, 7) for mapping in mappings.values()), "would be named again")
        require(all(one(location, 2) <= len(mappings) for location in locations.values()),
                "no such mapping")
        names = {id: [self.text(function, number) for number in (2, 3, 4)][0]
                 for id, function in functions.items()}
        lines = {id: [names[one(fields(line), 1)] for line in location[4]]
                 for id, location in locations.items()}
        self.samples = [self.sample(fields(sample), lines) for sample in top[2]]

    def text(self, message, number):
        return self.strings[one(message, number)]

    def pair(self, message):
        return self.text(message, 1), self.text(message, 2)

    @staticmethod
    def table(rows):
        table = dict(enumerate(map(fields, rows), 1))
        require(all(one(row, 1) == id for id, row in table.items()), "ids are not sequential")
        return table

    def sample(self, sample, lines):
        """Its stack, outermost first, its last value, and its labels that are strings."""
        values, labels = packed(sample[2]), [self.pair(fields(label)) for label in sample[3]]
        require(len(values) == len(self.types), "values do not match the sample types")
        require(len(labels) <= 100 and all(name for name, _ in labels), "bad labels")
        stack = [name for id in packed(sample[1]) for name in lines[id]]
        return tuple(reversed(stack)), values[-1], {name: text for name, text in labels if text}

    def type_id(self, name):
        return ":".join((name, *self.types[-1], *self.period_type))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def date_time_string(self):
        return super().date_time_string(time.time() + self.server.ahead)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((time.monotonic(), self.path, self.headers, body))
        answer = self.server.behave(body)
        if not answer:
            self.close_connection = True
            return
        status, headers, body = answer
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def failure(status, code, message, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return (status, {"Content-Type": "application/json", **headers},
            json.dumps({"code": code, "message": message}).encode())


class Pyroscope(ThreadingHTTPServer):
    """Keeps every profile that it takes, copies too. A test can replace behave(), which gives the
    answer to a request or None to hang up, and judge(), which may refuse a profile. Its clock
    is ahead of ours by so many seconds."""
    request_queue_size = 128

    def __init__(self, tls=None, listening=True):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.requests, self.profiles, self.refusals, self.series = [], [], [], set()
        self.tokens, self.filled = 2 * MIB, time.monotonic()
        self.behave, self.thread = self.take, None
        self.ahead, self.lock = 0, threading.Lock()
        if listening:
            self.listen()

    def listen(self):
        self.server_activate()
        self.thread = threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True)
        self.thread.start()

    def close(self):
        if self.thread:
            self.shutdown()
        self.server_close()

    def handle_error(self, *arguments):
        if not isinstance(sys.exc_info()[1], ConnectionError):  # Tests stop pushers at any time.
            super().handle_error(*arguments)

    def judge(self, profile):
        pass

    def take(self, body, when=None):
        """Each profile stands or falls alone. The distributor joins their errors and adds their
        ids, but Connect sends only the first error with a code that it finds in there."""
        profiles = [(list(map(fields, series[1])), fields(sample))
                    for series in map(fields, fields(body)[1]) for sample in series[2]]
        if not profiles:
            return failure(400, "invalid_argument", "no profiles received")
        refusals = []
        with self.lock:
            for pairs, sample in profiles:
                try:
                    self.take_profile(one(sample, 2).decode(), pairs, one(sample, 1),
                                      when or time.time() + self.ahead)
                except Refusal as refusal:
                    refusals.append(refusal)
            self.refusals += refusals
        if not refusals:
            return SUCCESS
        return failure(STATUSES[refusals[0].code], refusals[0].code, str(refusals[0]))

    def take_profile(self, id, pairs, data, when):
        profile = Pprof(data)
        profile.id = id
        profile.labels = labels = {one(pair, 1).decode(): one(pair, 2).decode() for pair in pairs}
        now = time.monotonic()
        self.tokens, self.filled = min(self.tokens + (now - self.filled) * 4 * MIB, 2 * MIB), now
        require(profile.size <= self.tokens, "push rate limit exceeded", "resource_exhausted")
        self.tokens -= profile.size
        require(len(profile.samples) <= 16000, "too many samples")
        require(all(len(stack) <= 1000 for stack, _, _ in profile.samples), "would be cut")
        require(-3600 < profile.time_ns / 1e9 - when < 600,
                f"profile with labels '{labels}' is outside of ingestion window")
        require(len(labels) == len(pairs) and labels["__name__"] and labels["service_name"],
                "missing or repeated labels")
        for more, kind in product({tuple(more.items()) for _, _, more in profile.samples},
                                  profile.types):
            series = {**dict(more), **labels, "__type__": kind[0]}
            require(len(series) <= 30 and all(
                re.fullmatch(r"[a-zA-Z_]\w{,1023}", name, re.ASCII) and len(value.encode()) <= 2048
                for name, value in series.items()), "bad labels")
            self.series.add(frozenset(series.items()))
            require(len(self.series) <= 5000, "active series limit exceeded", "resource_exhausted")
        self.judge(profile)
        self.profiles.append(profile)

    def compacted(self):
        """The profiles that are left once those of one series and millisecond count as one."""
        return list({(frozenset(profile.labels.items()), profile.time_ns // 10**6): profile
                     for profile in self.profiles}.values())


def totals(profiles):
    """By profile name, service and stack."""
    sums = Counter()
    for profile in profiles:
        for stack, value, _ in profile.samples:
            sums[profile.labels["__name__"], profile.labels["service_name"], stack] += value
    return sums
