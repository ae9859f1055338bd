"""Drafting a data set from raw conversations."""

import logging
from itertools import islice

from halu.annotation.drafting import AnnotateSettings, Annotation, draft_gold, estimate_drafting
from halu.api.data import read_data, refuse_overwriting
from halu.inputs.reading import Inputs
from halu.llm.estimate import Estimate
from halu.memory_points.history import History
from halu.progress import Progress, silent

log = logging.getLogger("halu")


def annotate(inputs: Inputs, settings: AnnotateSettings, progress: Progress = silent) -> Annotation:
    refuse_overwriting(inputs, *settings.files())
    return draft_gold(_conversations(inputs, settings.users), settings, progress)


def estimate_annotation(inputs: Inputs, settings: AnnotateSettings) -> Estimate:
    return estimate_drafting(_conversations(inputs, settings.users), settings)


def _conversations(inputs: Inputs, users: int | None) -> list[History]:
    histories = list(islice(read_data(inputs), users))
    if any(session.points or session.questions for history in histories for session in history.sessions):
        log.warning("The input has points or questions already. Only its conversations are used.")
    return histories
