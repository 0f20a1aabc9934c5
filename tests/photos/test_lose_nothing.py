"""Generated photos and sidecars, with exiftool as the judge of what a photo manager sees."""

import tempfile
from pathlib import Path

from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from PIL import Image

from d2ia_tf import withdraw
from d2ia_tf.photos.decisions import read_decisions
from d2ia_tf.photos.keywords import read_keywords
from d2ia_tf.photos.sidecars import SidecarWriter

TREES = {"HierarchicalSubject": "|", "TagsList": "/", "LastKeywordXMP": "/", "CatalogSets": "|"}
LISTS = {"Subject", *TREES}
FACE = "{RegionList=[{Name=Zoë,Type=Face,Area={X=0.5,Y=0.25,W=0.1,H=0.2,Unit=normalized}}]}"
XMP_FIELDS = [
    "-xmp:Rating=4",
    "-xmp:Label=Red",
    "-xmp:Title-de=Brücke <1> & 2",
    "-xmp:Description=At dusk",
    f"-XMP-mwg-rs:RegionInfo={FACE}",
    "-XMP-crs:Exposure2012=+0.35",
    "-XMP-crs:ToneCurvePV2012=0, 0",
    "-XMP-digiKam:ColorLabel=3",
    "-xmp:GPSLatitude=48.5",
    "-xmp:DateTimeOriginal=2020:01:02 03:04:05+02:00",
]
# Each with the XMP field that hides it in a sidecar.
OLDER_FIELDS = {
    "exif:Rating": ("Rating", 2),
    "exif:Artist": ("Creator", ["Zoë"]),
    "exif:Copyright": ("Rights", "© Zoë"),
    "iptc:Caption-Abstract": ("Description", "Café, 5 €"),
    "iptc:City": ("City", "Köln"),
    "iptc:Headline": ("Headline", "Harbour"),
}

names = st.sampled_from(["Turkey", "New York", "Café", "Orte", "猫猫猫", "Rock & <Roll>", "Smith, J.", "sky"])
paths = st.lists(names, min_size=1, max_size=3).map(tuple)
fields = st.lists(st.sampled_from(XMP_FIELDS), unique=True, max_size=4)
keyword_lists = st.dictionaries(
    st.sampled_from(sorted(LISTS)), st.lists(paths, min_size=1, max_size=3), max_size=3
)


def assignments(lists):
    for name, keywords in lists.items():
        for path in dict.fromkeys(keywords):
            yield f"-xmp:{name}={TREES[name].join(path) if name in TREES else path[-1]}"


def paths_in(seen, name):
    return {tuple(item.split(TREES[name])) for item in seen.get(name, [])}


def unordered(seen):
    return {name: set(value) if name in LISTS else value for name, value in seen.items()}


@settings(max_examples=60, phases=[Phase.generate])
@given(
    suffix=st.sampled_from(["jpg", "png", "tif"]),
    naming=st.sampled_from(["digikam", "lightroom"]),
    in_photo=st.tuples(fields, keyword_lists),
    older=st.lists(st.sampled_from(sorted(OLDER_FIELDS)), unique=True, max_size=3),
    in_sidecar=st.none() | st.tuples(fields, keyword_lists),
    runs=st.lists(st.lists(paths.map("|".join), max_size=3), min_size=1, max_size=2),
)
def test_a_manager_sees_all_that_it_saw_before(judge, suffix, naming, in_photo, older, in_sidecar, runs):
    with tempfile.TemporaryDirectory() as folder:
        photo = Path(folder, f"a.{suffix}")
        sidecar = Path(folder, f"a.{suffix}.xmp" if naming == "digikam" else "a.xmp")
        Image.new("RGB", (8, 8)).save(photo)
        plain = [
            f"-{name}={value[0] if isinstance(value := OLDER_FIELDS[name][1], list) else value}"
            for name in older
        ]
        judge.set(photo, "-xmp:Source=camera", *in_photo[0], *assignments(in_photo[1]), *plain)
        before = dict(OLDER_FIELDS[name] for name in older) | judge.read(photo)
        if in_sidecar:
            judge.set(sidecar, "-xmp:Source=manager", *in_sidecar[0], *assignments(in_sidecar[1]))
            lists = {} if in_sidecar[1] else {name: before[name] for name in LISTS & before.keys()}
            before = judge.read(sidecar) | lists
        original = judge.read(sidecar) if in_sidecar else None
        pixels, keywords, writer = photo.read_bytes(), read_keywords(photo), SidecarWriter(naming)

        for suggestions in runs:
            after = judge.read(writer.write(photo, [*suggestions, "ours"]))
        assert photo.read_bytes() == pixels
        assert all(after[name] == before[name] for name in before.keys() - LISTS)
        assert set(read_keywords(photo).assigned) == set(keywords.assigned)
        suggested = read_decisions(photo).suggested
        assert "ours" in suggested and set(suggested) <= {*runs[-1], "ours"}
        theirs = set().union(*(paths_in(before, name) for name in TREES))
        theirs |= {(name,) for name in before.get("Subject", []) if not any(name in path for path in theirs)}
        for name in {"HierarchicalSubject"} | (TREES.keys() & after.keys()):
            # A list of the person's own sidecar gains none of their keywords, since they may have deleted it.
            kept = paths_in(original, name) if original and name in original else theirs
            assert paths_in(after, name) == kept | {("d2ia", *tag.split("|")) for tag in suggested}
        flat = set(after.get("Subject", []))
        assert flat >= set(before.get("Subject", [])) and "ours" not in flat

        withdraw(folder)
        assert (judge.read(sidecar) if sidecar.exists() else None) == original
        assert unordered(judge.read(writer.write(photo, [*runs[-1], "ours"]))) == unordered(after)

        writer.decide(photo, accept=suggested[::2], reject=suggested[1::2])
        assert not read_decisions(photo).suggested
        assert set(read_keywords(photo).assigned) == {*keywords.assigned, *suggested[::2]}
        undone = unordered(judge.read(writer.decide(photo, undo=suggested)))
        assert flat <= undone.pop("Subject", set()) <= flat.union(*theirs)
        assert undone == {name: value for name, value in unordered(after).items() if name != "Subject"}
