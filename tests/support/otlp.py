"""A strict reader of OTLP's profiles, by the numbers of its fields, and a receiver."""
import gzip
from collections import Counter

from support.pyroscope import Pyroscope, fields, one, packed, require

PROTOBUF = {"Content-Type": "application/x-protobuf"}


def value_of(data):
    value = fields(data)
    if value[5]:
        return [value_of(item) for item in fields(one(value, 5))[1]]
    return one(value, 1).decode() if value[1] else one(value, 3)


def unique(pairs):
    require(len(dict(pairs)) == len(pairs), "a key is repeated")
    return dict(pairs)


class Request:
    """Each of its profiles has a resource, types, times and samples. A sample is its stack of
    (function, type of frame), outermost first, with its value and its attributes."""

    def __init__(self, data):
        top = fields(data)
        tables = fields(one(top, 2))
        self.strings = [string.decode() for string in tables[5]]
        require(all(tables[number][0] == b"" for number in (1, 2, 3, 5, 6, 7)),
                "a table does not start with an empty entry")
        require(len(set(self.strings)) == len(self.strings), "a string is repeated")
        self.mappings, self.locations, self.functions, self.attributes, self.stacks = (
            [fields(entry) for entry in tables[number]] for number in (1, 2, 3, 6, 7))
        self.profiles = [self.profile(resource, fields(profile))
                         for resource in map(fields, top[1])
                         for scope in resource[2] for profile in fields(scope)[2]]

    def attributes_at(self, indexes):
        entries = [self.attributes[index] for index in packed(indexes)]
        return unique([(self.strings[one(entry, 1)], value_of(one(entry, 2))) for entry in entries])

    def value_type(self, pieces):
        return tuple(self.strings[one(fields(piece), number)]
                     for piece in pieces for number in (1, 2))

    def frames(self, index):
        location = self.locations[index]
        require(one(location, 2) < one(self.mappings[one(location, 1)], 2) or not one(location, 1),
                "an address is outside its mapping")
        kind = self.attributes_at(location[4]).get("profile.frame.type")
        return [(self.strings[one(self.functions[one(fields(line), 1)], 1)], kind)
                for line in location[3]]

    def sample(self, sample):
        stack = [frame for index in packed(self.stacks[one(sample, 1)][1])
                 for frame in self.frames(index)]
        value, = packed(sample[4])
        return tuple(reversed(stack)), value, self.attributes_at(sample[2])

    def profile(self, resource, profile):
        pairs = map(fields, fields(one(resource, 1))[1])
        return {"resource": unique([(one(pair, 1).decode(), value_of(one(pair, 2)))
                                    for pair in pairs]),
                "type": self.value_type(profile[1]), "period_type": self.value_type(profile[5]),
                "time_ns": one(profile, 3), "duration_ns": one(profile, 4), "id": one(profile, 7),
                "attributes": self.attributes_at(profile[11]),
                "samples": [self.sample(fields(sample)) for sample in profile[2]]}


def text_field(number, text):
    return bytes([number << 3 | 2, len(text)]) + text


def partial_success(rejected, message):
    return 200, PROTOBUF, text_field(1, bytes([8, rejected]) + text_field(2, message))


def status(code, message, **headers):
    return code, {**PROTOBUF, **headers}, b"\x08\x03" + text_field(2, message)


class Receiver(Pyroscope):
    def take(self, body):
        self.profiles += Request(gzip.decompress(body)).profiles
        return 200, PROTOBUF, b""

    def totals(self):
        found = Counter()
        for profile in self.profiles:
            name = {"cpu": "process_cpu", "off_cpu": "offcpu"}[profile["type"][0]]
            for stack, value, _ in profile["samples"]:
                functions = tuple(function for function, _ in stack)
                found[name, profile["resource"]["service.name"], functions] += value
        return found
