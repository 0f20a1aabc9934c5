import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from d2ia_tf.data.photo_dataset import names_on_disk, read_keyword_table
from d2ia_tf.data.readers.tag_files import TaggedImage, read_hierarchy, read_tags
from d2ia_tf.errors import InputError
from d2ia_tf.runtime.printing.text import record_printer
from d2ia_tf.semantics.names import clean_tag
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
        ("image,tags\na,b\0", "not plain text"),
        ('image,tags\na,"Washington, DC"\nb,sky;sea', "if 'Washington, DC' is one tag, end the cell"),
        ("image,tags\na,猫，犬", "line 2: separate tags with ';', not '，'"),
        ('image,tags\na,"sky\ntree"', "line 2: the tags cell 'sky\\ntree' has a line break"),
        ('image,tags,notes\na,x,"one\nb,y,\nc,z,"two"\nd,x,', "line 2: has an opening quote"),
        ("image,tags\na,NaN", "has no tagged image"),
    ],
)
def test_a_doubtful_tags_file_is_refused_with_the_cause(saved, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_tags(saved(text))


@pytest.mark.parametrize(
    ("rows", "first"),
    [
        ('a,"Washington, DC;sky",\nb,sky;sea,', ("sky", "washington, dc")),
        ('a,"sky, tree;",\nb,tree;sky,', ("sky, tree",)),
        ("a,Birds|Turkey,\nb,Asia|Turkey,", ("Birds", "Birds|Turkey")),
        ("a,sky|tree;,\nb,tree,", ("sky", "sky|tree")),
        ("a,[A|b];Sky,\nb,sea,", ("[a|b]", "sky")),
        ("a,cat,animal\nb,animal,animal", ("cat",)),
        ("a,猫；犬、鳥,", ("犬", "猫", "鳥")),
        ("a,nan;,", ("nan",)),
        ('a,"sky" ,"a ""long""\nnote"\nb,sea,"Big" wave', ("sky",)),
    ],
)
def test_an_unambiguous_cell_is_read(saved, rows, first):
    assert read_tags(saved("image,tags,kind\n" + rows))[0].tags == first


PIECES = st.sampled_from([*"ab;,，、；\\'\"=-@ ", "nan", "#n/a"])
TAGS = st.lists(PIECES, min_size=1, max_size=4).map("".join).map(clean_tag).filter(bool)


@settings(max_examples=300)
@given(st.lists(st.lists(TAGS, min_size=1, max_size=3, unique=True), min_size=1, max_size=3))
def test_any_tags_come_back_from_the_printed_csv(tmp_path_factory, images):
    path = tmp_path_factory.getbasetemp() / "printed.csv"
    with path.open("w", encoding="utf-8") as file:
        show = record_printer("csv", 1, file)
        for row, tags in enumerate(images):
            show({"image": f"={row}", "subsets": [tags], "ensemble": tags, "scores": dict.fromkeys(tags, 1)})
    assert read_tags(path) == [TaggedImage(f"={row}", tuple(sorted(tags))) for row, tags in enumerate(images)]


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
