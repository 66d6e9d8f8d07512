from pathlib import Path

import pytest

from policycore.cli.main import main
from policycore.engine import cached_loading
from policycore.persistence.loads import folder


class Project:
    """A folder of sources, in which commands run with a cache that keeps every load."""

    def __init__(self, capsys):
        self._capsys = capsys
        self.loads = 0  # those of the latest command that the cache did not spare

    def write(self, files):
        """None removes a file, and a `Path` makes a link."""
        for name, content in files.items():
            (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                path.write_text(content)
                continue
            path.unlink(missing_ok=True)
            if content:
                path.symlink_to(content)

    def run(self, *arguments):
        self.loads = 0
        return main(list(map(str, arguments))), *self._capsys.readouterr()

    def run_twice(self, *arguments):
        """What the command gives, which is the same without the cache, into it and out of it."""
        expected = self.run(*arguments, "--no-cache")
        assert self.run(*arguments) == expected
        assert self.run(*arguments) == expected
        assert self.loads == 0
        return expected

    @property
    def entries(self):
        return sorted(folder.path().glob("*"))


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    project, load = Project(capsys), cached_loading.load_for_few_checks

    def counted_load(*sources, **options):
        project.loads += 1
        return load(*sources, **options)

    (tmp_path / "project" / ".git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.delenv(cached_loading.SWITCH)
    monkeypatch.setattr(folder, "path", lambda: tmp_path / "cache" / ".loads")
    monkeypatch.setattr(cached_loading, "WORTH_KEEPING", 0)
    monkeypatch.setattr(cached_loading, "load_for_few_checks", counted_load)
    return project
