"""The health check of a memory system: its contract, then faults that real products have had.

`halu systems check` adds a few short sessions under new user ids, searches for what they said, and reports each
*probe*, which is a test for one fault, with its evidence. It needs no data set, judge or model of its own. Each
fact turns on an invented name, as in "My dog is called Dovomund", because a name survives rewording.

The ids are printed before they are used. At the end, `forget` is called for those that were written to, and for
no other. If `forget` is faulty, that call can harm other users, so point the check at a test project or give
`--no-delete`.

The exit code is 1 if a probe fails, else 3 if a call raised or timed out, else 0. A probe is not measured when
search does not give back the facts that it builds on. So a system that keeps nothing fails `storage`, and
passes only `contract`.
"""

import inspect
import logging
from collections.abc import Callable
from contextlib import suppress

from halu.adapters.contract import OPTIONAL_HOOKS, REQUIRED_HOOKS, as_usage
from halu.adapters.failures import HookError
from halu.adapters.host import Host
from halu.checks.system import origins, reads, volume, writes
from halu.checks.system.checked_system import CheckedSystem, breaks_contract
from halu.checks.system.findings import NOTHING_FOUND, Finding, SystemCheck, failed, not_measured, passed
from halu.progress import Advance
from halu.records.usage import Usage
from halu.redaction import scrub_settings

log = logging.getLogger("halu")

PATIENCE = 20.0

# In the order in which they run. The last two go by the writes of all the others.
_PROBES: tuple[Callable[[CheckedSystem], Finding], ...] = (
    writes.event_time,
    reads.isolation,
    reads.search_limit,
    reads.echo,
    reads.read_only,
    writes.attribution,
    writes.duplicates,
    writes.contradiction,
    writes.unrelated_facts,
    origins.invention,  # while its user has said nothing
    volume.completeness,
    volume.repeated_hits,
    volume.search_depth,
    origins.system_prompt,
    writes.storage,
    writes.readiness,
)
_DELETION = ("deletion", "deletion_scope")
PROBE_NAMES = (
    *("contract", "storage", "readiness", "isolation", *_DELETION, "event_time", "attribution"),
    *("duplicates", "contradiction", "unrelated_facts", "search_limit", "echo", "read_only"),
    *("completeness", "repeated_hits", "search_depth", "invention", "system_prompt"),
)
STEPS = len(_PROBES) + 1
_ARGUMENTS = {
    "add": ("user", "session"),
    "search": ("user", "query", "k"),
    "answer": ("user", "question", "context"),
    **dict.fromkeys(("memories", "wait", "forget"), ("user",)),
}


def check_system(host: Host, *, patience: float, delete: bool, advance: Advance) -> SystemCheck:
    """`patience` is the seconds that a write or a deletion may take to show in search."""
    system = CheckedSystem(host, patience)
    log.info("The check works under these new user ids:\n  %s", "\n  ".join(system.users.values()))
    findings: dict[str, Finding] = {}
    breaches = _wrong_signatures(host)
    if host.hooks.issuperset(REQUIRED_HOOKS):
        spent = _spending(system)
        with suppress(HookError):  # the subject has noted it
            _probe(system, findings, delete, advance)
        if spent and (now := _spending(system)) and _has_fallen(now - spent):
            breaches.append("usage went down, and it must give running totals")
    if system.has("describe") and not host.abandoned:
        with suppress(HookError):
            system.call("describe", scrub_settings)
    deleted = _clean_up(system, findings) if delete else set()

    breaches += [str(error) for error in system.errors if breaks_contract(error)]
    errors = [str(error) for error in system.errors if not breaks_contract(error)]
    findings["contract"] = _contract(system, breaches, errors)
    stopped = not_measured(f"The check stopped: {[*map(str, system.errors[::-1]), *breaches, ''][0]}.")
    return SystemCheck(
        system=host.adapter.name,
        probes={name: findings.get(name, stopped) for name in PROBE_NAMES},
        errors=errors,
        users=list(system.used),
        users_left=[user for user in system.written_to if user not in deleted],
    )


def _probe(system: CheckedSystem, findings: dict[str, Finding], delete: bool, advance: Advance) -> None:
    remembers = system.tell("first", "wedding", "sister").found
    for probe in _PROBES:
        # Each write to a system that keeps nothing would use up the whole patience.
        worth_trying = remembers or probe in (reads.isolation, reads.echo, writes.storage)
        findings[probe.__name__] = probe(system) if worth_trying else NOTHING_FOUND
        remembers = remembers or system.writes[-1].found
        advance(1)
    skipped = (not_measured("--no-delete was given."),) * 2
    findings.update(zip(_DELETION, reads.deletion(system) if delete else skipped, strict=True))
    advance(1)


def _wrong_signatures(host: Host) -> list[str]:
    """Hooks that cannot take their arguments. They are dropped, so that nothing calls them."""
    breaches = []
    for hook in REQUIRED_HOOKS + OPTIONAL_HOOKS:
        if hook not in host.hooks:
            continue
        arguments = _ARGUMENTS.get(hook, ())
        try:
            signature = inspect.signature(getattr(host.instance, hook))
            offered = {"time", "images"} & signature.parameters.keys() if hook == "search" else ()
            signature.bind(*arguments, **dict.fromkeys(offered))
        except ValueError:  # written in C
            continue
        except TypeError as error:
            breaches.append(f"{hook} cannot be called as {hook}({', '.join(arguments)}): {error}")
            host.hooks -= {hook}
    return breaches


def _spending(system: CheckedSystem) -> Usage | None:
    # Not `subject.has`: the host drops a `usage` that fails, and here that is a finding.
    declared = callable(getattr(system.host.instance, "usage", None))
    if declared and not system.host.abandoned and all(error.hook != "usage" for error in system.errors):
        with suppress(HookError):
            return system.call("usage", as_usage)
    return None


def _has_fallen(change: Usage) -> bool:
    amounts = [*(tokens.total for tokens in change.tokens.values()), *change.units.values()]
    return min([change.wait_seconds, *amounts]) < 0


def _clean_up(system: CheckedSystem, findings: dict[str, Finding]) -> set[str]:
    """Deletes the users that the check made, and gives those that are gone."""
    if any(name in findings and findings[name].result == "fail" for name in _DELETION):
        return set()  # a `forget` that harms others must not be called again, and one that fails is no use
    deleted = {system.users["first"]} if "forget" in system.called else set()
    for user in system.written_to:
        if user not in deleted and system.has("forget") and not system.host.abandoned:
            with suppress(HookError):
                system.call("forget", lambda _: None, user)
                deleted.add(user)
    return deleted


def _contract(system: CheckedSystem, breaches: list[str], errors: list[str]) -> Finding:
    """The probe that goes by every call of the check.

    Fails when a hook cannot take its arguments or returns the wrong shape, or `usage` goes down. It is not
    measured when a call raised or timed out.
    """
    if breaches:
        return failed(" ".join(f"{breach}." for breach in breaches))
    if errors:
        return not_measured(f"Not every call came back: {errors[0]}.")
    called = [hook for hook in REQUIRED_HOOKS + OPTIONAL_HOOKS if hook in system.called]
    blind = "memories" not in called and all(write.reported is None for write in system.writes)
    note = " `add` gives None and there is no `memories`, so a run cannot measure extraction."
    return passed(f"These hooks returned what they should: {', '.join(called)}.{note if blind else ''}")
