"""Takes one photo through a real darktable and our writer in turn, and checks that no edit is lost.

python scripts/check_darktable.py        (needs darktable with Lua, and xvfb-run)
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

from d2ia_tf import withdraw
from d2ia_tf.photos.decisions import read_decisions
from d2ia_tf.photos.keywords import read_keywords
from d2ia_tf.photos.sidecars import SidecarWriter

WORDS = ["cat", "whiskers", "fur", "sofa"]


def darktable(photo: Path, library: str, *, add: str = "", remove: tuple[str, ...] = ()) -> set[str]:
    """Edits the photo's tags in `library`, and returns them. Only a new library reads the sidecar."""
    steps = [f"dt.tags.attach(dt.tags.create('{add}'), image)"] * bool(add)
    steps += [f"dt.tags.detach(dt.tags.find('{tag}'), image)" for tag in remove]
    script = f"""local dt = require 'darktable'
        local image = #dt.database > 0 and dt.database[1] or dt.database.import('{photo}')
        {" ".join(steps)}
        for _, tag in ipairs(dt.tags.get_tags(image)) do print('tag ' .. tag.name) end
        os.exit(0)"""
    home = photo.parents[1] / library
    core: list[str | Path] = [
        "--configdir",
        home,
        "--cachedir",
        home,
        "--library",
        home / "library.db",
        "--luacmd",
        script,
    ]
    command = ["xvfb-run", "-a", "darktable", "--conf", "write_sidecar_files=on import"]
    home.mkdir(exist_ok=True)
    lines = subprocess.run([*command, *core], capture_output=True, text=True, timeout=120).stdout.splitlines()
    return {line[4:] for line in lines if line.startswith("tag ") and not line.startswith("tag darktable|")}


def check(what: str, found: object, expected: object) -> None:
    print("ok    " if found == expected else "FAILED", what)
    if found != expected:
        raise SystemExit(f"expected {expected}, found {found}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        (photo := Path(folder, "photos/cat.jpg")).parent.mkdir()
        shutil.copy(Path(__file__).parents[1] / "docs/images/cat.jpg", photo)
        writer, branch = SidecarWriter(), {f"d2ia|{word}" for word in WORDS}

        darktable(photo, "old", add="Pets|Tom")
        darktable(photo, "old", add="Home")
        check("we read its keywords", set(read_keywords(photo).assigned), {"Pets|Tom", "Home"})
        writer.write(photo, WORDS)
        check("it reads our suggestions", darktable(photo, "second"), {"Pets|Tom", "Home", *branch})

        darktable(photo, "second", remove=("Home", "d2ia|sofa"))
        writer.write(photo, WORDS)
        check("a deleted keyword stays deleted", read_keywords(photo).assigned, ("Pets|Tom",))
        check("a deleted suggestion is rejected", read_decisions(photo).rejected, ("sofa",))

        writer.decide(photo, accept=["cat"])
        check("it has not seen the decision", "d2ia|cat" in darktable(photo, "second", add="Evening"), True)
        writer.write(photo, WORDS)
        decisions = read_decisions(photo)
        check(
            "its stale save changes no decision",
            (decisions.accepted, decisions.rejected),
            (("cat",), ("sofa",)),
        )

        withdraw(photo.parent)
        check("withdrawing leaves the keywords", darktable(photo, "third"), {"Pets|Tom", "Evening", "cat"})


if __name__ == "__main__":
    main()
