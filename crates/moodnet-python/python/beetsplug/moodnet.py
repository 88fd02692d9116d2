"""A beets plugin that stores songs' moods in the library. It writes no tags."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from optparse import Values
from typing import Any

from beets import ui, util
from beets.dbcore import types
from beets.exceptions import UserError
from beets.importer import ImportSession, ImportTask
from beets.library import Item, Library
from beets.plugins import BeetsPlugin

import moodnet

SHIPPED = ("builtin", "large")


class MoodnetPlugin(BeetsPlugin):
    def __init__(self) -> None:
        super().__init__()
        self.config.add({"auto": True, "model": "builtin", "lyrics": True})
        if self.config["auto"].get(bool):
            self.import_stages = [self.imported]
            self.register_listener("import_begin", self.check_model)

    @cached_property
    def item_types(self) -> dict[str, types.NullFloat]:
        """Without a type, beets takes a number for text, and no range matches it."""
        names = ["mood_valence", "mood_energy"]
        if self.config["model"].as_str() not in SHIPPED:
            with contextlib.suppress(UserError):
                numbers = (name for name, kind in self.model.kinds.items() if kind == "number")
                labels = self.model.labels
                names += [field_name(name, label) for name in numbers for label in labels[name]]
        return dict.fromkeys(names, types.NullFloat(digits=2))

    def check_model(self, session: ImportSession) -> None:
        """Fails before the import has changed anything."""
        self._log.debug("using the model {}", self.model.name)

    @cached_property
    def model(self) -> moodnet.Model:
        name = self.config["model"].as_str()
        try:
            is_file = name not in SHIPPED
            return moodnet.Model(self.config["model"].as_filename() if is_file else name)
        except (OSError, ValueError) as error:
            raise UserError(f"moodnet: {error}") from error

    def commands(self) -> list[ui.Subcommand]:
        command = ui.Subcommand("moodnet", help="store the moods of matching songs")
        command.parser.add_option(
            "-f", "--force", action="store_true", help="also replace the moods that songs have"
        )

        def run(library: Library, options: Values, query: list[str]) -> None:
            self.store_moods(list(library.items(query)), bool(options.force))

        command.func = run
        return [command]

    def imported(self, session: ImportSession, task: ImportTask) -> None:
        self.store_moods(task.imported_items(), force=False)

    def store_moods(self, items: Sequence[Item], force: bool) -> None:
        model, reads_lyrics = self.model, self.config["lyrics"].get(bool)
        main = field_name(next(iter(model.labels)))

        def store(item: Item) -> None:
            lyrics = reads_lyrics and (item.lyrics or True)
            try:
                song = moodnet.analyze(os.fsdecode(item.path), lyrics=lyrics, model=model)
            except (OSError, ValueError, RuntimeError) as error:
                return self._log.error("{}", error)
            if song["status"] != "ok":
                return self._log.info("{}: {}", item, song["notes"][-1])
            for name, value in fields(song):
                if force or item.get(name, with_album=False) in (None, ""):
                    item[name] = value
            item.store()

        util.par_map(store, [item for item in items if force or not is_done(item, main)])


def field_name(label_set: str, label: str = "value") -> str:
    if label != "value":
        return f"mood_{label_set}_{label}"
    return "mood" if label_set == "mood" else f"mood_{label_set}"


def is_done(item: Item, main: str) -> bool:
    return item.get(main, with_album=False) not in (None, "")


def fields(song: dict[str, Any]) -> Iterator[tuple[str, str | float]]:
    for axis in ("valence", "energy"):
        if song[axis] is not None:
            yield f"mood_{axis}", round(song[axis], 3)
    for name, label in song["labels"].items():
        if label["kind"] == "number":
            for key, value in label["scores"].items():
                yield field_name(name, key), value
        else:
            yield field_name(name), label["best"]
