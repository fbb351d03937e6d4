"""The one score of a match: the probability that it is right.

That is the probability of the right shape and markings, times that of the right colours. Each is a
logistic regression on a trial's measures, with weights for each kind of trial, which
`bench/calibrate_recognition.py` fits and writes to `scores.json`.
"""

import json
import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jetview.recognition.evidence import Evidence
from jetview.recognition.match import Match

WEIGHTS_FILE = Path(__file__).with_name("scores.json")
Weights = dict[str, float]


class Trial(NamedTuple):
    """One guess at what a picture shows, which has been put to the test."""

    kind: str
    evidence: Evidence
    match: Match  # its score is not set yet

    @property
    def doubt(self) -> float:
        """Minus the score's logarithm, which still ranks matches whose scores round to 1."""
        return sum(doubt_of(self.evidence, weights) for weights in _weights()[self.kind].values())

    @property
    def score(self) -> float:
        return math.exp(-self.doubt)


def doubt_of(evidence: Evidence, weights: Weights) -> float:
    """Colours that cannot be compared have no measures, and raise no doubt."""
    terms = {name: weight for name, weight in weights.items() if name != "bias"}
    if not terms.keys() <= evidence.keys():
        return 0.0
    odds = weights["bias"] + sum(weight * evidence[name] for name, weight in terms.items())
    return float(np.logaddexp(0, -odds))


@cache
def _weights() -> dict[str, dict[str, Weights]]:
    weights: dict[str, dict[str, Weights]] = json.loads(WEIGHTS_FILE.read_text())
    return weights
