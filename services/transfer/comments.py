"""Writing comments to a file, and keeping the place so that a run which stops can be carried on."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from services.language.errors import Refusal
from services.language.masking.rules import masked
from services.tables import read_rows, write_jsonl
from services.transfer.youtube import Closed, StaleToken, YouTube, is_channel


class Source(BaseModel):
    """How far a video or a channel has been read."""

    token: str | None = None
    done: bool = False
    playlist: str | None = None
    videos: list[str] = []


class Bookmark(BaseModel):
    sources: dict[str, Source] = {}


class CommentFile:
    def __init__(self, youtube: YouTube, file: Path, limit: int, say: Callable[[str], None]) -> None:
        self._youtube, self._file, self._limit, self._say = youtube, file, limit, say
        self._bookmark_file = file.with_name(f"{file.name}.progress")
        # Repeats add nothing as examples, and dropping them makes it safe to read a page twice.
        self.texts = {row["text"] for row in read_rows(str(file), ["text"])} if file.exists() else set()
        self._bookmark = self._kept_bookmark() if file.exists() else Bookmark()

    def _kept_bookmark(self) -> Bookmark:
        try:
            return Bookmark.model_validate_json(self._bookmark_file.read_bytes())
        except (FileNotFoundError, ValidationError):
            raise Refusal(
                f"{self._file} exists, with no sound {self._bookmark_file.name} beside it. "
                "Choose another file."
            ) from None

    async def gather(self, sources: Sequence[str]) -> None:
        try:
            self._save([])
        except OSError as error:
            raise Refusal(f"{self._file} cannot be written: {error.strerror}.") from error
        for source in sources:
            await self._read(source)

    async def _read(self, name: str) -> None:
        source = self._bookmark.sources.setdefault(name, Source())
        restarted = False
        while len(self.texts) < self._limit and (source.videos or not source.done):
            if source.videos:
                await self._read(source.videos[0])
                if self._bookmark.sources[source.videos[0]].done:
                    source.videos.pop(0)
                continue
            try:
                await self._next_page(name, source)
            except Closed as reason:
                source.done = True
                self._say(f"Skipped {name}: {reason}.")
            except StaleToken:
                source.token, source.done, restarted = None, restarted, True
            self._save([])

    async def _next_page(self, name: str, source: Source) -> None:
        if is_channel(name) and not source.playlist:
            source.playlist = await self._youtube.uploads_of(name)
            return
        if source.playlist:
            page = await self._youtube.videos(source.playlist, source.token)
            source.videos = page.items
        else:
            page = await self._youtube.comments(name, source.token)
            tidied = dict.fromkeys(" ".join(masked(text).split()) for text in page.items)
            new = [text for text in tidied if text and text not in self.texts]
            room = self._limit - len(self.texts)
            self._save([(text, name) for text in new[:room]])
            self._say(f"{len(self.texts):,} comments…")
            if len(new) > room:
                return
        source.token, source.done = page.next, not page.next

    def _save(self, rows: Sequence[tuple[str, str]]) -> None:
        draft = self._bookmark_file.with_suffix(".draft")
        draft.write_text(self._bookmark.model_dump_json(exclude_defaults=True), encoding="utf-8")
        draft.replace(self._bookmark_file)
        with self._file.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            if file.read(1) not in (b"", b"\n"):  # as an editor may leave it
                file.write(b"\n")
            write_jsonl(file, ["text", "video"], rows)
        self.texts.update(text for text, _ in rows)
