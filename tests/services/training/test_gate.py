import pytest

from services.training import gate


@pytest.mark.parametrize(
    ("basis", "variety", "fixed", "broken", "worse"),
    [
        (gate.AUDIT, gate.ALL, 5, 5, False),
        (gate.AUDIT, gate.ALL, 5, 6, False),
        (gate.AUDIT, gate.ALL, 4, 8, True),
        (gate.AUDIT, "trf", 0, 2, False),
        (gate.AUDIT, "trf", 0, 3, True),
        (gate.PROBES, gate.ALL, 4, 8, False),
        (gate.PROBES, gate.ALL, 2, 9, True),
    ],
)
def test_the_gate(basis, variety, fixed, broken, worse):
    [verdict] = gate.with_regressions([gate.Comparison(basis, "sentiment", variety, 100, 50, fixed, broken)])
    assert verdict.worse == worse


def test_an_unlucky_answer_or_two_do_not_keep_a_new_variety_out():
    slip = gate.Comparison(gate.AUDIT, "variety", gate.ALL, 289, 280, fixed=0, broken=2)
    gain = gate.Comparison(gate.EXAMPLES, "variety", gate.ALL, 67, 0, fixed=64, broken=0)
    assert not [one for one in gate.with_regressions([slip, gain]) if one.worse]
    assert gate.with_regressions([slip._replace(broken=12), gain])[0].worse
