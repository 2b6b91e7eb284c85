"""Replays PyTorch's recorded answers, and checks that every operator has one or is accounted for."""

import re
from functools import cache
from pathlib import Path

import pytest

import recordings
import rushlight
from operator_cases import Case, cases_of, families
from replay import gradient_differences, result_differences
from unrecorded import UNRECORDED

ROOT = Path(__file__).parents[3]
CASES = [case for family in families() for case in cases_of(family)]
# The profiler leaves a graph alone if it computes no tensor.
INTERPRETED_FAMILIES = {"errors", "plain_values"}


def differences_at(module: rushlight.Module, case: Case, point: str) -> list[str]:
    answer = recordings.read(case.family)[case.text][point]
    found = [*result_differences(module, case, point, answer)]
    return [f"at {point}, {one}" for one in found or gradient_differences(module, case, point, answer)]


def differences(module: rushlight.Module, case: Case) -> list[str]:
    points = recordings.read(case.family)[case.text]
    return [found for point in points for found in differences_at(module, case, point)]


@cache
def operators_in(case: Case) -> set[str]:
    graph = rushlight.load(case.source().encode(), tier="interpreter").graph("source")
    return {name.removeprefix("aten::") for name in re.findall(r"\w+::\w+", graph)}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.text)
def test_every_tier_gives_pytorchs_answer(case):
    source = case.source().encode()
    assert differences(rushlight.load(source, tier="interpreter"), case) == [], "in the interpreter"

    module = rushlight.load(source, profile_runs=1)
    assert differences_at(module, case, "ordinary") == [], "while profiling"
    assert differences(module, case) == [], "when optimized"
    if case.family not in INTERPRETED_FAMILIES:
        assert module.stats()["optimized_calls"] > 0


@pytest.mark.parametrize("family", families())
def test_the_recordings_are_of_todays_cases(family):
    recorded = {text: list(answers) for text, answers in recordings.read(family).items()}
    assert recorded == {case.text: case.points() for case in cases_of(family)}, "run scripts/record-answers"


def test_every_operator_has_a_case():
    # A test of the library keeps the manual's list equal to the registry.
    manual = (ROOT / "docs/operators.md").read_text(encoding="utf-8")
    registered = set(manual.rpartition("```text")[2].partition("```")[0].split())
    recorded = set().union(*map(operators_in, CASES))
    assert registered - recorded == {name for group in UNRECORDED for name in group.names.split()}


@pytest.mark.parametrize("group", UNRECORDED, ids=lambda group: group.reason)
def test_what_has_no_case_is_in_another_test(group):
    text = (ROOT / group.test).read_text(encoding="utf-8")
    assert [name for name in group.names.split() if name.rpartition("::")[2] not in text] == []
