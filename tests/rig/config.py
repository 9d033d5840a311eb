"""Config files for the tests."""
import os


class Config:
    """Usable as a path. write() replaces the whole file at once."""

    def __init__(self, directory, text=""):
        self.path = directory / "rules.conf"
        self.write(text)

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    def write(self, text):
        draft = self.path.with_suffix(".new")
        draft.write_text(text)
        os.replace(draft, self.path)
