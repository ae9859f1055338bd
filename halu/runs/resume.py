"""Starts a run in a folder, or checks that the one there may be resumed.

After Ctrl-C, `kill -9`, a full disk or an outage, run the same command again. Finished users and verdicts are kept.
A half-recorded user starts again under a fresh id, because an `add` that may have been applied is never sent twice
to the same store, unless the adapter is `durable`.

- A run resumes only with the same data, users, reader, k, context budget, stages and system. `--fresh` moves the
  old run to `RUN/replaced/` and starts again.
- A system is known by its options, the files that define its class, and the `version` from `describe()`. A class
  from a notebook goes by its code, and by the functions and constants that it names. halu cannot see a change in
  other code that the adapter calls, so raise that version or use `--fresh`.
- An option that looks like a secret is not stored. The manifest keeps only a slow, 20-bit hash, which is enough to
  notice a change. So give a key that may be rotated as `env:NAME`.
- On a finished run, the command records nothing and says so. `--retry-errors` records again the users that had
  failed calls, and the latest finished attempt counts.
"""

import logging
import platform
from datetime import UTC, datetime
from importlib.metadata import version

from halu.adapters.factories import Factory
from halu.adapters.host import Host
from halu.errors import InputError
from halu.plugins.fingerprints import definition_hash, hidden_mark
from halu.records.manifest import DataInfo, Manifest, Setup, SystemInfo
from halu.runs.folder import RunFolder
from halu.version import __version__

log = logging.getLogger("halu")

_LIBRARIES = ("numpy", "onnxruntime", "polars", "pystemmer", "scipy", "tokenizers", "openai", "instructor")


def system_info(host: Host) -> SystemInfo:
    adapter = host.adapter
    options, description = adapter.recorded_options, host.describe()
    declared = description.get("version", getattr(host.instance, "version", None))
    kind = adapter.kind or type(host.instance)
    return SystemInfo(
        name=kind.__name__ if isinstance(adapter.build, Factory) else adapter.name,
        path=adapter.path,
        options=options,
        source_hash=adapter.source_hash,
        definition_hash=definition_hash(kind),
        hidden_mark=hidden_mark(adapter.settings),
        version=str(declared) if isinstance(declared, str | int | float) else None,
        description=description,
        hooks=tuple(sorted(host.hooks)),
    )


def new_manifest(data: DataInfo, system: SystemInfo, setup: Setup) -> Manifest:
    versions = {
        "halu": __version__,
        "python": platform.python_version(),
        **{name: version(name) for name in _LIBRARIES},
    }
    return Manifest(created=datetime.now(UTC), versions=versions, data=data, system=system, setup=setup)


def start_afresh(folder: RunFolder) -> None:
    if moved := folder.set_aside():
        log.info("The earlier run was moved to %s.", moved)


def start_or_resume(folder: RunFolder, manifest: Manifest) -> None:
    if folder.has_orphans:
        raise InputError(f"{folder.path} has recordings but no manifest.json. Restore it, or add --fresh.")
    if not folder.started:
        folder.save(manifest)
    elif differences := folder.manifest.differences(manifest):
        if any(user.counted() for user in folder.users):
            raise InputError(
                f"{folder.path} holds another run: {'; '.join(differences)}. "
                "Choose another --out, or add --fresh to start again."
            )
        # Nothing in it counts, so there is nothing to mix: mending a broken adapter needs no --fresh.
        folder.set_aside(keep_workdirs=True)
        folder.save(manifest)
