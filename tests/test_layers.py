import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

from d2ia_tf import stored_classes

PACKAGE = Path(__file__).parents[1] / "d2ia_tf"
# From the top; the parts of one entry may not import each other. The package's own modules lie below all.
LAYERS = "cli research,review,batch learning models runtime,dpp data backbones photos semantics"
DEPTH = {part: depth for depth, layer in enumerate(LAYERS.split()) for part in layer.split(",")}


def upward_imports(part, source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for name in names:
            package, other, *_ = [*name.split("."), ""]
            if package == "d2ia_tf" and other != part and DEPTH.get(other, 99) <= DEPTH.get(part, 98):
                yield name


def test_imports_point_only_down():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(DEPTH)
    found = {
        f"{path.relative_to(PACKAGE)} imports {name}"
        for path in PACKAGE.rglob("*.py")
        for name in upward_imports(path.relative_to(PACKAGE).parts[0], path.read_text("utf-8"))
        if path.relative_to(PACKAGE).as_posix() not in ("__main__.py", "runtime/opening.py")
    }
    assert not found


@pytest.mark.parametrize(
    ("part", "source"),
    [
        ("data", "from d2ia_tf.models.tagger import Tagger"),
        ("dpp", "def late():\n    import d2ia_tf.models"),
        ("research", "from d2ia_tf import review"),
        ("files.py", "from d2ia_tf.semantics import names"),
    ],
)
def test_an_upward_import_is_found(part, source):
    assert list(upward_imports(part, source))


def test_no_import_stands_inside_a_function_but_for_these():
    doors_to_tensorflow = (
        "runtime/opening review/model backbones/tower backbones/resnet/backbone backbones/siglip/backbone"
    )
    # Libraries that few runs need, and that would slow the start of all.
    slow_libraries = (
        "photos/decoding photos/headers models/word_hierarchy dpp/likelihood backbones/siglip/weights"
    )
    found = {
        path.relative_to(PACKAGE).with_suffix("").as_posix()
        for path in PACKAGE.rglob("*.py")
        for function in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(function, ast.FunctionDef) and path.parent.name != "cli"
        if any(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.walk(function))
    }
    assert found == {*doors_to_tensorflow.split(), *slow_libraries.split()}


def test_the_parts_that_run_a_tagger_load_no_tensorflow():
    modules = [
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        for part in ("runtime", "review", "data", "photos", "semantics")
        for path in (PACKAGE / part).rglob("[a-z]*.py")
    ]
    code = f"import sys, {', '.join(modules)}; assert not {{'tensorflow', 'keras'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_tag_command_starts_without_the_libraries_that_are_slow_to_import():
    slow = {"tensorflow", "ml_dtypes", "scipy", "h5py", "openvino", "nltk"}
    code = f"import sys, d2ia_tf.cli.tag; assert not (found := {slow} & set(sys.modules)), found"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_class_that_a_file_can_name_is_listed_where_it_lives():
    defined = {
        (".".join(path.relative_to(PACKAGE).with_suffix("").parts), name)
        for path in PACKAGE.rglob("*.py")
        for name in re.findall(r"register_keras_serializable\(.*\)\nclass (\w+)", path.read_text("utf-8"))
    }
    assert defined == {(module, name) for module, names in stored_classes._CLASSES.items() for name in names}
