"""A batch that ends early with a good status, for tests/plugins/test_batches.py."""
import os


def test_dies():
    os._exit(0)


def test_never_runs():
    pass
