"""An object's lines are written field by field, and must be those of the whole object."""

import random

from reconciler.analysis.review.diffs import object_diffs
from reconciler.api.secrets.objects import mask_object
from reconciler.api.yaml.writer import dump_yaml
from reconciler.model.members import Carried

TEXTS = ("a", "", "1", "true", "...", "é", " a", "a\nb", "a\n", "a\n\n", "\n", "a\n...\n", " a\n\nb", "x" * 200)
NAMES = ("data", "password", "spec", "y", "z" * 200)


def a_value(choose, depth):
    if depth and choose.random() < 0.5:
        fields = {name: a_value(choose, depth - 1) for name in NAMES if choose.random() < 0.4}
        return choose.choice([fields, list(fields.values())])
    return choose.choice((*TEXTS, 1, 1.0, True, None, 2**62, 1e300))


def test_an_added_object_shows_as_its_whole_masked_yaml():
    choose = random.Random(1)
    for _ in range(1000):
        body = {"apiVersion": "v1", "kind": choose.choice(["ConfigMap", "Secret"]), "metadata": {"name": "a"}}
        body |= {name: a_value(choose, 2) for name in NAMES if choose.random() < 0.6}
        (diff,) = object_diffs([], [Carried(None, "key", dict(reversed(body.items())))])
        assert "".join(line.removeprefix("+") + "\n" for line in diff.lines) == dump_yaml(mask_object(body))
