import subprocess

from tests.service.model_calls import ROOT


def test_the_published_results_reproduce(client):
    command = [ROOT / "examples/varian.sh", str(client.base_url).rstrip("/")]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    assert "no discrimination" in done.stdout
