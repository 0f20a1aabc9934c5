import json
import subprocess

import pillow_heif
import pytest
from PIL import Image

pillow_heif.register_heif_opener()  # to save the tests' own HEIC files


class Exiftool:
    """One process for all calls, since Perl takes longer to start than to work."""

    def __init__(self, process):
        self.process = process

    def run(self, *arguments):
        print(*arguments, "-execute", sep="\n", file=self.process.stdin, flush=True)
        return "".join(iter(self.process.stdout.readline, "{ready}\n"))

    def set(self, path, *assignments):
        report = self.run("-m", "-overwrite_original", *assignments, path)
        assert "1 image files updated" in report or "1 image files created" in report, report

    def read(self, path, *names):
        """By default all of its XMP but our own record."""
        names = names or ("-xmp:all", "--XMP-d2ia:all", "--XMPToolkit", "-warning")
        fields = json.loads(self.run("-json", "-struct", "-n", *names, path))[0]
        del fields["SourceFile"]
        return fields


@pytest.fixture(scope="session")
def judge(exiftool):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([exiftool, "-stay_open", "True", "-@", "-"], encoding="utf-8", **pipes) as process:
        yield Exiftool(process)
        process.communicate("-stay_open\nFalse\n")


@pytest.fixture
def photo(tmp_path):
    Image.new("RGB", (16, 16)).save(tmp_path / "1.jpg")
    return tmp_path / "1.jpg"


@pytest.fixture
def sidecar(photo):
    return photo.with_name("1.jpg.xmp")
