import math
import random
import re
from decimal import Decimal
from fractions import Fraction

import pytest

from reconciler.api.quantities import parse_quantity

SUFFIXES = {
    **{name: Fraction(1000) ** power for power, name in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)},
    **{f"{letter}i": Fraction(1024) ** power for power, letter in enumerate("KMGTPE", 1)},
}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("500m", "0.5"),
        ("1.5Gi", 1610612736),
        ("1E", 10**18),
        ("1E3", 1000),
        ("1e-3", "0.001"),
        ("+.5", "0.5"),
        ("1.G", 10**9),
        ("007", 7),
        ("-1k", -1000),
        pytest.param("0.1n", "1e-9", id="finer-than-a-nano-rounds-up"),
        pytest.param("-1e-400", "-1e-9", id="and-away-from-zero"),
        pytest.param("9Ei", 2**63 - 1, id="binary-is-capped"),
        pytest.param("100E", 10**20, id="decimal-is-not"),
        pytest.param("1e4294967297", 10, id="the-exponent-wraps"),
        pytest.param("1e999999999", "1e999999999", id="a-huge-exponent-costs-nothing"),
        pytest.param("9" * 5000, "9" * 5000, id="thousands-of-digits"),
        *((text, 0) for text in ("+", ".", "m", "Ki", "e3")),
    ],
)
def test_value(text, value):
    assert parse_quantity(text).exact == Decimal(value)


@pytest.mark.parametrize(
    "text",
    ["", " 1", "1 ", "1\n", "1K", "1ki", "1Mb", "1e", "1e1.5", "1_000", "0x10", "--1", "1.2.3", "\u0663", "NaN", "Ei"],
)
def test_refused(text):
    assert parse_quantity(text) is None


def test_scores_use_digits_times_a_power_of_ten():
    assert parse_quantity("0.3").approximate == 3 * 0.1 != parse_quantity("300m").approximate
    assert parse_quantity("0.3").exact == parse_quantity("300m").exact


def test_fuzzed_numbers_agree_with_fractions():
    dice = random.Random(4)
    for _ in range(3000):
        number = f"{dice.randrange(10 ** dice.randint(1, 22))}.{dice.randrange(10 ** dice.randint(1, 12))}"
        number = dice.choice([number, number.partition(".")[0]])
        sign, power = dice.choice(["", "+", "-"]), dice.randint(-20, 20)
        suffix, factor = dice.choice([*SUFFIXES.items(), (f"e{power}", Fraction(10) ** power)])
        size = Fraction(math.ceil(Fraction(number) * factor * 10**9), 10**9)
        size = min(size, 2**63 - 1) if suffix.endswith("i") else size
        quantity = parse_quantity(sign + number + suffix)
        assert Fraction(quantity.exact) == (-size if sign == "-" else size), quantity
        assert quantity.approximate == pytest.approx(float(quantity.exact), rel=1e-14), quantity


def test_fuzzed_text_is_taken_exactly_when_the_documented_grammar_has_it():
    grammar = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?")
    dice = random.Random(4)
    for _ in range(5000):
        text = dice.choice("0123456789") + "".join(dice.choices("0019..+-eEiKkMmn _", k=dice.randint(0, 5)))
        assert (parse_quantity(text) is not None) == bool(grammar.fullmatch(text)), text
