"""Cohen's kappa."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray


def kappa(expected: Sequence[Hashable], given: Sequence[Hashable]) -> float | None:
    """None where only one label is expected, so that agreeing with it shows nothing."""
    if len(set(expected)) < 2:
        return None
    number = {label: index for index, label in enumerate(dict.fromkeys([*expected, *given]))}
    table = np.zeros((len(number), len(number)))
    np.add.at(table, ([number[label] for label in expected], [number[label] for label in given]), 1)
    return float(kappas(table))


def kappas(tables: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of many confusion tables at once, as a bootstrap needs and scikit-learn cannot. NaN where undefined."""
    count = tables.sum(axis=(-2, -1))
    by_chance = (tables.sum(axis=-1) * tables.sum(axis=-2)).sum(axis=-1)
    with np.errstate(invalid="ignore"):
        return np.asarray((count * np.trace(tables, axis1=-2, axis2=-1) - by_chance) / (count**2 - by_chance))
