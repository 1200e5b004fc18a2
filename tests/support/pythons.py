"""The interpreters that tests run. Those with a number come from conda-forge."""
from pathlib import Path

from support.common import BUILD

PYTHONS = {version: BUILD / f"field/languages/pythons/{version}/bin/python{version}"
           for version in ("3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15")}
PYTHONS["debian"] = Path("/usr/bin/python3")
PYTHONS["embedded"] = BUILD / "field/languages/embed"
