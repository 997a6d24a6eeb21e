import re
from pathlib import Path

import lerobot_sieve

LAYERS = [
    {"video"},
    {"sources"},
    {"encoders", "hands"},
    {"selection"},
    {"mining"},
    {"writers"},
    {"checks", "demo", "report", "training"},
    {"hub"},
    {"verbs"},
    {"commands"},
]
PACKAGE = Path(lerobot_sieve.__file__).parent


def test_nothing_imports_from_a_later_layer():
    layer_of = {name: at for at, names in enumerate(LAYERS) for name in names}
    for path in PACKAGE.glob("*/*.py"):
        code = re.sub(r"if TYPE_CHECKING:\n(    .*\n)+", "", path.read_text())
        for name in re.findall(r"from lerobot_sieve\.(\w+)", code):
            assert layer_of.get(name, 0) <= layer_of[path.parent.name], f"{path} imports {name}"


def test_only_video_touches_pyav():
    assert {
        path.parent.name for path in PACKAGE.rglob("*.py") if re.search(r"(import|from) av\b", path.read_text())
    } == {"video"}
