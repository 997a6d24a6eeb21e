"""Imports run one way. Those inside functions and under TYPE_CHECKING count like any other."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import lerobot_sieve

LAYERS = [
    {"support"},
    {"video"},
    {"dataset"},
    {"hands", "encoders"},
    {"report"},
    {"mining"},
    {"selection"},
    {"mixing"},
    {"hub", "training"},
    {"cli", "demo"},
]
PACKAGE = Path(lerobot_sieve.__file__).parent
MODULES = {".".join(path.relative_to(PACKAGE).with_suffix("").parts): path for path in PACKAGE.glob("*/**/*.py")}


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def own_imports(path):
    return {name.removeprefix("lerobot_sieve.") for name in imported_names(path)} & MODULES.keys()


def test_nothing_imports_from_a_later_layer():
    layer_of = {package: at for at, packages in enumerate(LAYERS) for package in packages}
    for module, path in MODULES.items():
        for other in own_imports(path):
            assert layer_of[other.split(".")[0]] <= layer_of[module.split(".")[0]], f"{module} imports {other}"


def test_no_modules_import_each_other():
    imports = {module: own_imports(path) for module, path in MODULES.items()}
    assert set(TopologicalSorter(imports).static_order()) == MODULES.keys()


def test_only_video_touches_pyav():
    users = {
        module for module, path in MODULES.items() if any(name.split(".")[0] == "av" for name in imported_names(path))
    }
    assert {module.split(".")[0] for module in users} == {"video"}
