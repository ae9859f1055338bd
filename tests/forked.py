"""Runs the command line in a process forked from one that has done the slow imports, which saves a second a call."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_PRELOADED = [
    "halu.cli",
    "halu.cli.output",
    "halu.api.running",
    "halu.api.gating",
    "halu.api.exchange",
    "halu.api.explaining",
]
_SECONDS = 600


def run_forked(arguments):
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return subprocess.run(
            [sys.executable, "-m", "halu", *arguments], capture_output=True, text=True, timeout=_SECONDS
        )
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    with tempfile.TemporaryDirectory() as scratch:
        outputs = [Path(scratch) / name for name in ("stdout", "stderr")]
        process = context.Process(target=_command, args=(arguments, Path.cwd(), dict(os.environ), outputs))
        process.start()
        process.join(_SECONDS)
        process.kill()
        process.join()
        return subprocess.CompletedProcess(
            arguments, process.exitcode, *(path.read_text("utf-8") for path in outputs)
        )


def _command(arguments, folder, environment, outputs):
    from halu.cli import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv[1:] = arguments
    main()
