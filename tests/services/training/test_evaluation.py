from services.language.examples import probes
from services.training import gate
from services.training.data import Labelled, LabelledSplit
from services.training.evaluation import BUILT_IN, PackEvaluation


def test_an_audit_sample_that_is_as_spoiled_as_the_labels_does_not_let_a_pack_through():
    def objections(key, labels, answers, spoiled_probes=0, starters_answers=None):
        audit, training = (
            [Labelled("text", label, "eng") for label in some] for some in (labels, labels * 4)
        )
        live = {(gate.PROBES, each): [getattr(one, each) for one in probes()] for each in BUILT_IN}
        live[gate.AUDIT, key] = ["wrong"] * len(audit)
        live[gate.TRAINING, key] = (starters_answers or live[gate.AUDIT, key]) * 4
        probed = ["wrong"] * spoiled_probes + live[gate.PROBES, key][spoiled_probes:]
        candidate = live | {(gate.AUDIT, key): answers, (gate.PROBES, key): probed}
        return " ".join(
            PackEvaluation({key: LabelledSplit(training, audit)}).result(live, live, candidate).objections
        )

    moods = ["positive", "negative"] * 20
    lucky = moods[:26] + moods[:25:-1]
    assert "better than chance" in objections("sentiment", moods, lucky)
    assert not objections("sentiment", moods, lucky, starters_answers=lucky)
    assert not objections("variety", ["hau"] * 40, ["hau"] * 40)
    assert "variety in English on the probe set" in objections("variety", ["hau"] * 40, ["hau"] * 40, 3)
    assert "better than chance" in objections("variety", ["hau", "yor"] * 20, ["hau"] * 20 + ["yor"] * 20)
    assert "better than chance" in objections("sentiment", ["neutral"] * 40, ["neutral"] * 40)
