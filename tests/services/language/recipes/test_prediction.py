from services.language.pack import Pack
from services.language.prediction import Predictor
from services.language.recipes.prediction import SourceTexts, originals, train


def test_a_built_model_cannot_read_back_a_message_that_was_only_forwarded():
    private = "my cousin varuna left her husband on tuesday night again"
    fillers = [
        f"we go {place} {when}" for place in ("home", "out", "there") for when in ("now", "soon", "later")
    ]
    typed, keys = zip(*originals([private, f"RT {private}", f"{private} lol", *fillers]), strict=True)
    part = train([SourceTexts("eng", "nus-sms", list(typed), list(keys))], {})
    predictor = Predictor(Pack({}, bytes).with_parts({"prediction": part}))
    assert predictor.complete("we ", "eng")[0] == "go"
    assert "varuna" not in predictor.complete("my cousin ", "eng", limit=20)
