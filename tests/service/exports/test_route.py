import subprocess
import sys

import pytest

from tests.service.export_cases import exported
from tests.service.model_calls import import_stump, ok, refused, stump


def test_an_export_is_a_named_file(client, name):
    import_stump(client, name)
    headers = exported(client, f"{name}@1", format="dot").headers
    assert headers["content-type"] == "text/vnd.graphviz; charset=utf-8"
    assert headers["content-disposition"] == f'attachment; filename="{name}-1.dot"'


@pytest.mark.parametrize(
    ("method", "query", "hint"),
    [
        ("cart", "format=onnx", "format=sql or format=dot"),
        ("forest", "format=sql", "format=onnx"),
        ("forest", "format=dot", "format=onnx"),
        ("cart", "format=pmml", "'sql', 'dot' or 'onnx'"),
        ("cart", "", "format is required"),
        ("cart", "format=sql&probability=middling", "['low', 'high']"),
        ("cart", "format=dot&probability=low", "Only format=sql"),
    ],
)
def test_a_refusal_says_what_would_work(client, name, method, query, hint):
    ok(client.post(f"/v1/models/{name}/versions", json=stump() | {"method": method}), 201)
    assert hint in refused(client.get(f"/v1/models/{name}/export?{query}"))


def test_the_service_starts_without_importing_onnx():
    code = "import sys, service.app; sys.exit('onnx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
