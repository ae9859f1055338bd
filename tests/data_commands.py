"""Runs `halu data ...` in this process, which is fast enough to do it hundreds of times."""

import logging
from pathlib import Path

from click.testing import CliRunner
from support import ROOT

from halu.cli.data import data as group
from halu.inputs.datasets import read_histories

OWN = ROOT / "datasets" / "own"


def data(*arguments, expect=0):
    log = logging.getLogger("halu")
    before = log.handlers, log.propagate, log.level
    try:
        done = CliRunner().invoke(group, list(map(str, arguments)), catch_exceptions=False)
    finally:
        log.handlers, log.propagate, log.level = before
    assert expect in (None, done.exit_code) and "halu itself failed" not in done.stderr, done.output
    return done


def histories(path):
    return list(read_histories(Path(path)))
