"""What holds for every recording."""

import json
import random

import jsonschema
import pytest

from reconciler.analysis.review.reporting import report_on_plan
from reconciler.api.yaml.writer import dump_yaml
from reconciler.cli.views.plan_json import plan_document, report_document
from reconciler.model.codes import CODES
from reconciler.model.shipped_files import SCHEMAS
from tests.support.cli import run_json
from tests.support.recordings import cases
from tests.support.scenario import Scenario, recorded

SMALL = [case for case in cases() if "hundred" not in case.name]
VALIDATOR = jsonschema.Draft202012Validator(json.loads((SCHEMAS / "plan.schema.json").read_text()))


def shuffled(value, chance):
    if isinstance(value, dict):
        return {key: shuffled(value[key], chance) for key in chance.sample(sorted(value), len(value))}
    return [shuffled(each, chance) for each in value] if isinstance(value, list) else value


def without_places(document):
    findings = [{key: each.get(key) for key in ("code", "severity", "message")} for each in document["findings"]]
    return {**document, "findings": findings, "shipments": [each["placement"] for each in document["shipments"]]}


@pytest.mark.parametrize("case", cases("whatif/", "evict/", "lifecycle/0", folders=["recordings"])[::3], ids=str)
def test_file_document_and_key_order_change_nothing(case, tmp_path):
    chance, scenario = random.Random(case.name), Scenario(case.name)
    _, expected = run_json("plan", "--repo", case.write(tmp_path / "clean"))

    scenario.items = shuffled(chance.sample(scenario.items, len(scenario.items)), chance)
    (tmp_path / "mixed/manifests").mkdir(parents=True)
    for document in chance.sample(scenario.documents, len(scenario.documents)):
        with (tmp_path / f"mixed/manifests/{chance.randrange(4)}.yaml").open("a") as file:
            file.write("---\n" + dump_yaml(shuffled(document, chance)))
    _, mixed = run_json("plan", "--repo", scenario.write_export(tmp_path / "mixed"))

    assert without_places(mixed) == without_places(expected)


@pytest.mark.parametrize("case", SMALL, ids=str)
def test_a_plan_is_stable(case):
    scenario = Scenario(case.name, case.folder)
    once = scenario.plan()
    assert {each.code for each in once.findings} <= CODES.keys()
    VALIDATOR.validate(report_document(report_on_plan(once)))

    twice = scenario.plan(hub=once.projected)
    assert twice.projected == once.projected, "projecting twice equals projecting once"

    again = scenario.plan(recorded(once))
    assert plan_document(again, again.findings) == plan_document(once, once.findings), "its own record changes nothing"
    assert recorded(again) == recorded(once)

    scenario.documents = []
    assert scenario.plan().projected == scenario.export(), "no change leaves a settled export as it is"
