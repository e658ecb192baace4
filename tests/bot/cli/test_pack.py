from services.language.pack import Pack, Part
from services.language.recipes import danger, diacritics
from tests.commands import printed


def test_a_build_has_its_folder_to_itself_and_goes_on_from_what_is_there(tmp_path, monkeypatch):
    command = "build-pack", tmp_path, "--out", tmp_path / "pack", "--only"

    def build_meanwhile(corpora, pack):
        return {"danger": Part({}, {"said": printed(*command, "danger")})}

    monkeypatch.setattr(danger, "build", build_meanwhile)
    monkeypatch.setattr(diacritics, "build", lambda corpora, pack: {"diacritics": pack.part("danger")})
    assert all("Built pack" in printed(*command, part) for part in ("danger", "diacritics"))
    assert "Another build is writing" in Pack.from_folder(tmp_path / "pack").part("diacritics").data["said"]


def test_a_build_says_what_it_lacks(tmp_path):
    command = "build-pack", tmp_path, "--out", tmp_path / "pack", "--only"
    assert "Choose from: spelling, " in printed(*command, "grammar")
    assert "dev.jsonl is missing" in printed(*command, "spelling")
