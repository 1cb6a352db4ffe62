import random
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from tests.service.export_cases import WORDS, exported, imported, random_shape
from tests.service.model_calls import import_stump

needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


def drawn(client, name):
    source = exported(client, name, format="dot").content
    done = subprocess.run(["dot", "-Tsvg"], input=source, capture_output=True, check=True)
    return ElementTree.fromstring(done.stdout)


def test_nodes_and_branches_are_labelled(client, name):
    import_stump(client, name)
    source = exported(client, name, format="dot").text
    assert '0 -> 1 [label="x < 10"]' in source
    assert '0 -> 2 [label="x >= 10"]' in source
    assert r'2 [label="y = high\nrows: 4\nhigh: 75.0%\nlow: 25.0%"' in source
    assert "if missing: left" in source


@needs_graphviz
def test_labels_stay_text(client, name):
    rng = random.Random(0)
    imported(client, name, rng, WORDS, [random_shape(rng, 40)], 2)
    picture = drawn(client, name)
    kinds = [group.get("class") for group in picture.findall(".//{*}g")]
    assert (kinds.count("node"), kinds.count("edge")) == (79, 78)
    shown = {text.text.rpartition(":")[0] for text in picture.findall(".//{*}text")}
    assert set(WORDS) <= shown


@needs_graphviz
def test_control_characters_and_long_labels_render(client, name):
    import_stump(client, name, classes=("a\0\n\x1bb", "long" * 10_000))
    lines = [text.text for text in drawn(client, name).findall(".//{*}text")]
    assert r"y = a\x00\n\x1bb" in lines
    assert max(map(len, lines)) <= 48
