"""These tests run as root, in a mount and a network namespace of their own. .ci/container sets that up."""

import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).resolve().parents[2]
MANIFESTS = ROOT / "apps/traceback/packaging/kubernetes"


def run(*words, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr + done.stdout
    return done.stdout


def until(reached):
    deadline = time.monotonic() + 60
    while not (result := reached()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return result


def get(url):
    """The body, if the status is 200."""
    try:
        return (
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5).read().decode()
        )
    except OSError:
        return None


def objects_in(folder):
    """What kustomize makes of a folder, by kind."""
    return {it["kind"]: it for it in yaml.safe_load_all(run("kubectl", "kustomize", folder))}


@pytest.fixture(scope="session", autouse=True)
def loopback():
    run("ip", "link", "set", "lo", "up")
