"""Checks the names in a pprof export against what binutils finds at the same addresses."""
import bisect
import gzip
import re
from collections import defaultdict, namedtuple
from pathlib import Path

from support.common import run
from support.pyroscope import fields

# function is the one that has the code, not one that was inlined into it.
Location = namedtuple("Location", "path build_id offset function")
Symbol = namedtuple("Symbol", "address size name")
MAPPING, LOCATION, FUNCTION, STRING = 3, 4, 5, 6
COMPILER_SUFFIX = re.compile(r"@.*|\.(cold|isra|part|constprop|llvm|lto_priv|localalias)\b.*")
OUR_SUFFIX = re.compile(r"@plt$| \[or .*")


def messages(encoded):
    """By id, with the last value of each field."""
    decoded = [defaultdict(int, {key: values[-1] for key, values in fields(each).items()})
               for each in encoded]
    return {message[1]: message for message in decoded}


def locations(pprof):
    profile = fields(gzip.decompress(pprof))
    text = [string.decode() for string in profile[STRING]]
    mappings, functions = messages(profile[MAPPING]), messages(profile[FUNCTION])
    return {Location(text[mappings[place[2]][5]], text[mappings[place[2]][6]], place[3],
                     text[functions[fields(place[4])[1][0]][2]])
            for place in messages(profile[LOCATION]).values() if place[2]}


def symbols_in(*arguments):
    lines = run("nm", "--defined-only", "--portability", *arguments).stdout.splitlines()
    return [Symbol(int(words[2], 16), int(words[3], 16) if words[3:] else 0, words[0])
            for words in map(str.split, lines) if words[1] in "tTwW"]


class Program:
    def __init__(self, path, build_id):
        debug = Path(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
        self.path = path
        self.symbols = sorted(symbols_in(path) + symbols_in("-D", path) +
                              (symbols_in(debug) if debug.exists() else []))
        self.segments = [[int(word, 16) for word in line.split()[1:5]]
                         for line in run("readelf", "-lW", path).stdout.splitlines()
                         if line.startswith("  LOAD")]

    def address_of(self, offset):
        address, = [base + offset - start for start, base, _, size in self.segments
                    if start <= offset < start + size]
        return address

    def symbols_at(self, offset):
        """Those that cover it. One without a size reaches to the next."""
        address = self.address_of(offset)
        after = bisect.bisect(self.symbols, (address + 1,))
        near = self.symbols[max(after - 40, 0):after]
        return [symbol for symbol in near if address < symbol.address + symbol.size or
                not symbol.size and symbol.address == near[-1].address]

    def stub_name(self, offset):
        address = self.address_of(offset)
        code = run("objdump", "-d", f"--start-address={address}", f"--stop-address={address + 1}",
                   self.path).stdout
        return re.findall(r"<(\w+)[@$]plt.*>:", code)


def demangled(names):
    plain = [COMPILER_SUFFIX.sub("", name) for name in names]
    output = run("c++filt", "--no-params", "--no-verbose", input="\n".join(plain)).stdout
    return dict(zip(names, output.splitlines()))


def right_names(program, place):
    """Mangled. Code that no symbol's extent covers may go by its file and offset."""
    if place.function.endswith("@plt"):
        return program.stub_name(place.offset)
    symbols = program.symbols_at(place.offset)
    unnamed = re.fullmatch(re.escape(Path(place.path).name) + r"\+0x(\w+)", place.function)
    if unnamed and int(unnamed[1], 16) <= place.offset and not any(s.size for s in symbols):
        return [place.function]
    return [symbol.name for symbol in symbols]


def check_names(pprof):
    """Returns how many addresses in files it checked, and those whose names are wrong."""
    places = [place for place in locations(pprof) if place.path.startswith("/")]
    programs = {file: Program(*file) for file in {place[:2] for place in places}}
    right = {place: right_names(programs[place[:2]], place) for place in places}
    plain = demangled(list({name for names in right.values() for name in names}))
    return len(places), [(place, names) for place, names in right.items()
                         if OUR_SUFFIX.sub("", place.function) not in map(plain.get, names)]
