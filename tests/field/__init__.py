"""Languages, toolchains, containers and the faults that real hosts bring. These need the guest."""
import live  # noqa: F401
