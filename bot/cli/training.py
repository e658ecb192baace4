"""Training, rolling back, and adding questions and varieties."""

from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.common import ColumnOption, FileArgument, Format, print_rows, texts_in
from bot.cli.database import line_database
from bot.cli.progress import progress

if TYPE_CHECKING:
    from models.database import Database
    from models.learning import TrainingJob
    from services.training.runs import RunReport

app = typer.Typer()
question = typer.Typer(help="The questions that people label and models answer.", no_args_is_help=True)
variety = typer.Typer(help="The team's own varieties.", no_args_is_help=True)
app.add_typer(question, name="question")
app.add_typer(variety, name="variety")

VarietyName = Annotated[str, typer.Argument(help="Such as Bajan.")]


def _run(database: "Database", job: "TrainingJob") -> "RunReport":
    import asyncio

    from services.training.runs import run_to_the_end

    return asyncio.run(run_to_the_end(database, job, lambda step: typer.echo(f"{step}…", err=True)))


@app.command()
def train() -> None:
    """Train a new pack and the questions' models on people's labels. Each model goes live if no worse."""
    from models.learning import RunState, TrainingJob
    from services.analysis.answers import QuestionAnswerer

    with line_database() as database:
        report = _run(database, TrainingJob.PACK)
        rows = (
            {
                "question": row.question,
                "variety": row.variety or "all",
                "tested on": row.basis,
                "messages": row.messages,
                "right before": row.right_before,
                "right after": row.right_after,
                "verdict": "worse" if row.worse else "no worse",
            }
            for row in report.comparisons
            if not row.variety or row.fixed != row.broken
        )
        print_rows(rows, Format.TABLE)
        typer.echo("\n".join([report.summary, *report.notes]))
        QuestionAnswerer(database).answer_all()
    if report.state != RunState.PASSED:
        raise typer.Exit(1)


@app.command()
def rollback(
    undo: Annotated[bool, typer.Option("--undo", help="Return to the pack that was rolled back.")] = False,
) -> None:
    """Go back to the pack that was live before this one. A running line follows by itself."""
    from services.training.versions import roll_back, undo_rollback

    change, done = (undo_rollback, "Went back") if undo else (roll_back, "Rolled back")
    with line_database() as database:
        typer.echo(f"{done} to {database.transact(lambda session: change(session, None))}.")


@app.command()
def reanalyse() -> None:
    """Have the live pack and dictionary analyse every old message again. People's answers stay."""
    from models.learning import RunState, TrainingJob
    from services.transfer.backlog import analyse_backlog

    with line_database() as database:
        report = _run(database, TrainingJob.HISTORY)
        typer.echo(report.summary)
        if report.state != RunState.PASSED:
            raise typer.Exit(1)
        done = max(progress(analyse_backlog(database), "batches"), default=0)
    typer.echo(f"Analysed {done:,}." if done else "The running line analyses them, after any new messages.")


@question.command("add")
def add_question(
    name: Annotated[str, typer.Argument(help="For filters, SQL and files, such as contraception.")],
    prompt: Annotated[str, typer.Argument(help="The question, as players will read it.")],
    answers: Annotated[list[str], typer.Argument(help="Up to 200.")],
    several: Annotated[
        bool, typer.Option("--several", help="A message may have any number of the answers.")
    ] = False,
    episode: Annotated[
        list[str] | None, typer.Option(help="Ask it only of this episode's messages. It can be repeated.")
    ] = None,
) -> None:
    """Add a question about messages."""
    from services.questions import editing

    with line_database() as database, database.writing() as session:
        added = editing.add_question(
            session, name, prompt, answers, None, several=several, episodes=episode or ()
        )
    typer.echo(f"Added {added.key}. Players are asked it from now on.")


@variety.command("add")
def add_variety(
    name: VarietyName,
    file: FileArgument,
    column: ColumnOption = None,
    keep_english: Annotated[
        bool, typer.Option("--keep-english", help="Also keep the rows that read as plain English.")
    ] = False,
) -> None:
    """Add a variety from a file of messages written in it, or add examples to one that the line has."""
    from services.labelling.varieties import add_examples

    texts = texts_in(file, column)
    with line_database() as database:
        added = add_examples(database, name, texts, None, keep_english=keep_english)
    typer.echo(f"{added} `oletalk train` learns from them.")


@variety.command("remove")
def remove_variety(name: VarietyName) -> None:
    """Remove the team's examples of a variety."""
    from services.labelling.varieties import remove_examples

    with line_database() as database:
        removed = remove_examples(database, name, None)
    typer.echo(f"The examples of {removed} are gone. The next pack goes without them.")
