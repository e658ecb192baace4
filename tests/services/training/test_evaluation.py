from services.language.examples import probes
from services.training import gate
from services.training.data import Labelled, LabelledSplit
from services.training.evaluation import PackEvaluation


class Scripted(PackEvaluation):
    """Its packs are their own answers."""

    def predictions(self, key, pack):
        return {gate.EXAMPLES: [], **pack}


def labelled(labels):
    return [Labelled("text", label, "eng") for label in labels]


def test_an_audit_sample_that_is_as_spoiled_as_the_labels_does_not_let_a_model_through():
    def objections(key, labels, answers, spoiled_probes=0, starters_answers=None):
        live = {gate.PROBES: [getattr(one, key) for one in probes()], gate.AUDIT: ["wrong"] * len(labels)}
        live[gate.TRAINING] = (starters_answers or live[gate.AUDIT]) * 4
        probed = ["wrong"] * spoiled_probes + live[gate.PROBES][spoiled_probes:]
        trial = gate.Trial(live, live, live | {gate.AUDIT: answers, gate.PROBES: probed})
        evaluation = Scripted({key: LabelledSplit(labelled(labels * 4), labelled(labels))})
        return " ".join(evaluation.result(key, trial).objections)

    moods = ["positive", "negative"] * 20
    lucky = moods[:26] + moods[:25:-1]
    assert "better than chance" in objections("sentiment", moods, lucky)
    assert not objections("sentiment", moods, lucky, starters_answers=lucky)
    assert not objections("variety", ["hau"] * 40, ["hau"] * 40)
    assert "variety in English on the probe set" in objections("variety", ["hau"] * 40, ["hau"] * 40, 3)
    assert "better than chance" in objections("variety", ["hau", "yor"] * 20, ["hau"] * 20 + ["yor"] * 20)
    assert "better than chance" in objections("sentiment", ["neutral"] * 40, ["neutral"] * 40)


def test_a_gain_is_told_on_the_lines_own_messages_once_there_are_enough():
    def gain(audited):
        split = LabelledSplit([], labelled(["swa"] * audited), labelled(["oromo"] * 200))
        starter = {gate.AUDIT: ["und"] * 4 + ["swa"] * (audited - 4), gate.EXAMPLES: ["und"] * 200}
        pack = {gate.AUDIT: ["und"] * 3 + ["swa"] * (audited - 3), gate.EXAMPLES: ["oromo"] * 200}
        return Scripted({"variety": split}).gain(starter, pack)

    assert (gain(20), gain(19)) == (0.25, 0)
