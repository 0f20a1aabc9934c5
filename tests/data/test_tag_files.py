import re

import pytest

from d2ia_tf.data.photo_dataset import names_on_disk, read_keyword_table
from d2ia_tf.data.readers.tag_files import TaggedImage, read_hierarchy, read_tags
from d2ia_tf.errors import InputError
from tests.plain_xmp import keyworded_photo


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "file").write_text(text, "utf-8")
        return tmp_path / "file"

    return save


def test_an_images_tags_are_the_union_of_its_peoples(saved):
    table = read_tags(saved("image,person,tags\na,Ann,dog;Grass\nb,ann,cat\na,bo,dog;ball\n"))
    assert table == [
        TaggedImage("a", ("ball", "dog", "grass"), people=(("dog", "grass"), ("ball", "dog"))),
        TaggedImage("b", ("cat",), people=(("cat",),)),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,person,tags\na,Ann,dog\na,ann,cat", "line 3: person 'ann' for 'a' is already in"),
        ("image,person,tags\na,1,dog\na,,cat", "line 3: names no person"),
        ("image,person,tags,split\na,1,dog,train\na,2,cat,test", "line 3: 'a' has the split 'test' here"),
        ("image,person,tags,group\na,1,dog,x\na,2,cat,", "line 3: 'a' has the group '' here"),
        ('image,tags\na,"sky, tree"\nb,sea', "line 2: separate tags with ';', not ','"),
        ('image,tags\na,"sky, tree"\nb,tree;sea', "line 2: separate tags with ';', not ','"),
        ('image,tags\na,"sky, tree; sea"\nb,tree;sky', "line 2: separate tags with ';', not ','"),
        ("image,tags\na,sky|tree\nb,tree", "line 2: separate tags with ';', not '|'"),
        ("image,tags\na,sky|tree\nb,tree|sea;sand", "line 2: separate tags with ';', not '|'"),
        ("image,tags\na,sky,tree", "line 2: has more cells than the header"),
        ("image,tags,notes\na,sky,tree\nb,tree", "line 2: 'tree' is in the column 'notes'"),
        ("image;tags;group\na;sky;tree\nb;tree;", "line 2: 'tree' is in the column 'group'"),
        ("image,tags,split;\na,sky;tree,train", "line 1: has both ',' and ';' between cells"),
        ("image,tags\nx/a.jpg,sky\n./x//a.jpg,sky", "line 3: './x//a.jpg' is a duplicate"),
        ("image,tags\nx/é.jpg,sky\nx\\e\u0301.jpg,sky", "is a duplicate"),
        ("\0".join("image,tags\na,b"), "is not UTF-8"),
    ],
)
def test_a_doubtful_tags_file_is_refused_with_the_cause(saved, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_tags(saved(text))


@pytest.mark.parametrize(
    ("rows", "first", "note"),
    [
        ('a,"Washington, DC",\nb,sky;sea,', ("washington, dc",), "is read as one tag"),
        ('a,"sky, tree;",\nb,tree;sky,', ("sky, tree",), ""),
        ("a,Birds|Turkey,\nb,Asia|Turkey,", ("Birds", "Birds|Turkey"), "one tag with its parents"),
        ("a,sky|tree;,\nb,tree,", ("sky", "sky|tree"), ""),
        ("a,[A|b];Sky,\nb,sea,", ("[a|b]", "sky"), ""),
        ("a,cat,animal\nb,animal,animal", ("cat",), "looks like a second tag"),
    ],
)
def test_a_likely_reading_is_taken_and_told(saved, caplog, rows, first, note):
    assert read_tags(saved("image,tags,kind\n" + rows))[0].tags == first
    assert note in caplog.text and bool(note) == bool(caplog.text)


def test_a_hierarchy_may_name_a_path_by_its_end_if_that_is_clear(saved):
    known = ["Birds", "Birds|Turkey", "Asia|Turkey", "Food|Fowl", "meat"]
    relations = read_hierarchy(saved("tag,relation,other\nbirds|turkey,parent,FOWL"), known)
    assert relations.parents == [("Birds|Turkey", "Food|Fowl")]
    with pytest.raises(InputError, match=r"'turkey' may be 'Asia\|Turkey' or 'Birds\|Turkey'"):
        read_hierarchy(saved("tag,relation,other\nturkey,parent,meat"), known)


LIST = (
    "[WHAT]\n\tAnimals\n\t\tGoat\n\t\t\t{Ziege}\n\t\t\t{Kid}\n\t\tTurkey\nPlaces\n\tTurkey\nChild\n\t{Kid}\n"
)


@pytest.mark.parametrize("root", ["", "Animals|", "WHAT|Animals|"])
def test_a_keyword_list_relates_keywords_however_the_photos_name_them(saved, root):
    goat, animals = f"{root}Goat", root.rstrip("|") or "Animals"
    relations = read_hierarchy(saved(LIST), [goat, animals, "ziege", "turkey", "places", "kid", "child"])
    assert (relations.parents, relations.synonyms) == ([(goat, animals)], [("ziege", goat)])


def test_a_folders_keywords_get_their_most_used_spelling_and_a_linked_photo_counts_once(tmp_path):
    for name, keyword in enumerate(["Birds|Turkey", "birds|Hen", "Birds|Turkey", "Asia|Turkey"]):
        keyworded_photo(tmp_path / f"{name}.jpg", keyword)
    (tmp_path / "best.jpg").symlink_to("0.jpg")
    table, tree = read_keyword_table(tmp_path)
    assert [row.tags[-1] for row in table] == ["Birds|Turkey", "Birds|Hen", "Birds|Turkey", "Asia|Turkey"]
    assert tree.parents == [("Asia|Turkey", "Asia"), ("Birds|Hen", "Birds"), ("Birds|Turkey", "Birds")]


@pytest.mark.parametrize(
    "spelling",
    ["X/A.JPG", "x\\a.jpg", "photos/x/a.jpg", "C:\\Me\\Photos\\x\\a.jpg", "../photos/x/a.jpg", "{}/x/a.jpg"],
)
def test_a_photo_is_found_under_another_spelling_but_not_under_two(tmp_path, spelling):
    folder = keyworded_photo(tmp_path / "photos/x/a.jpg").parents[1]
    spelling = spelling.format(folder)
    assert names_on_disk(folder, (spelling, "gone.jpg")) == ("x/a.jpg", "gone.jpg")
    with pytest.raises(InputError, match="is a duplicate of 'x/a.jpg'"):
        names_on_disk(folder, ("x/a.jpg", spelling))
