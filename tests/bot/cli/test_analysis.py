import json
import subprocess
from dataclasses import asdict

from services.language.analyser import Analyser
from services.language.examples import probes
from services.language.pack import Pack
from tests.commands import printed
from tests.processes import OLETALK


def analyse(options, typed=""):
    return printed(f"analyse {options}", typed=typed)


def test_another_process_gives_the_same_answers():
    texts = [probe.text for probe in probes()]
    command = [OLETALK, "analyse", "-", "--no-tokens", "--format", "jsonl"]
    printed = subprocess.run(command, input="\n".join(texts).encode(), capture_output=True, check=True).stdout
    here = Analyser(Pack.starter()).analyse(texts[::-1])[::-1]
    for line, analysis in zip(printed.splitlines(), here, strict=True):
        assert json.loads(line).items() <= asdict(analysis).items()


def test_json_lines_have_tokens_and_explanations():
    row = json.loads(analyse("- --format jsonl --explain", "Mi nuh like dis\n"))
    assert (row["variety"], row["sentiment"]) == ("jam", "negative")
    assert row["tokens"][1] == {"text": "nuh", "start": 3, "end": 6, "normalised": "nuh", "language": "jam"}
    assert "nuh" in row["variety_words"]


def test_a_column_and_a_dictionary_can_be_chosen(tmp_path):
    (tmp_path / "in.csv").write_text("id,Body\n1,the clinic was zorbly\n")
    (tmp_path / "words.csv").write_text("word,gloss,variety\nzorbly,terrible,ENG.\n")
    table = analyse(f"{tmp_path}/in.csv --column text=Body --dictionary {tmp_path}/words.csv")
    assert "negative" in table
    assert "tokens" not in table


def test_an_empty_file_gets_a_header():
    assert analyse("- --format csv --no-tokens").startswith("text,normalised,variety,")


def test_an_unknown_variety_is_refused():
    assert "no variety named bajan. Choose from: eng" in analyse("- --expect bajan", "hello\n")
