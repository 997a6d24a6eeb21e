import ast
import runpy
import sys
from pathlib import Path

import pytest

import lerobot_sieve
from lerobot_sieve.demo.hands import crowd


@pytest.fixture
def example(monkeypatch, capsys):
    def run(name, argument):
        monkeypatch.setattr(sys, "argv", [name, str(argument)])
        capsys.readouterr()
        runpy.run_path(str(Path(__file__).parents[1] / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_plain_pytorch(example, v2, tmp_path):
    losses = example("plain_pytorch.py", lerobot_sieve.select(v2, 1, method="random").write(tmp_path / "out")).split()
    assert float(losses[-1]) < float(losses[0])


def test_flow_matching(example, hands):
    first, last = map(float, example("flow_matching.py", hands / "mix").split())
    assert last < first / 2


def test_custom_encoder(example, v2):
    assert len(ast.literal_eval(example("custom_encoder.py", v2))) == 3


def test_custom_robot(example, hands):
    sources = ast.literal_eval(example("custom_robot.py", hands / "pool"))
    humans = crowd(["wipe", "pour", "pull"], 3)
    assert {humans[source].motion for source in sources} == {"pull"}
