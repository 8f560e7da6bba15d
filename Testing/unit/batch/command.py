"""Run the command in this process, and keep what it printed."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

from texshape.batch.cli import main
from texshape.evaluation.metrics import compare_labels


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def cases(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def case(self):
        [only] = self.cases
        return only

    @property
    def findings(self):
        return " ".join(self.case["warnings"])


def attempt(*words):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main([str(word) for word in words])
    return Outcome(status, out.getvalue(), err.getvalue())


def texshape(*words):
    """Run a command that must succeed."""
    outcome = attempt(*words, "--json", "--traceback")
    assert outcome.status == 0, outcome.err
    return outcome


def refused(*words):
    """Run a command that must be refused, and return its message."""
    outcome = attempt(*words)
    assert outcome.status == 2, outcome.err
    assert "Traceback" not in outcome.err
    return outcome.err.splitlines()[-1]


def worst_dice(result, reference):
    return min(score.dice for score in compare_labels(result, reference))
