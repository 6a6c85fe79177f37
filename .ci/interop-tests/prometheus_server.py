"""A real Prometheus on loopback."""

import json
import socket
import subprocess
import urllib.error
import urllib.parse
import urllib.request

from conftest import PACKAGING, until


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


def fetch(url):
    try:
        return urllib.request.urlopen(url, timeout=5).read()
    except OSError:
        return None


class Prometheus:
    """It has the shipped alerts, scrapes `targets`, and takes remote write."""

    def __init__(self, folder, targets=(), address=None):
        self.address = address or free_address()
        job = {
            "job_name": "traceback",
            "scrape_interval": "1s",
            "static_configs": [{"targets": list(targets)}],
        }
        config = {
            "global": {"evaluation_interval": "1s"},
            "scrape_configs": [job],
            "rule_files": [str(PACKAGING / "alerts.yml")],
        }
        (folder / "prometheus.yml").write_text(json.dumps(config))
        flags = [
            "--storage.tsdb.path=data",
            f"--web.listen-address={self.address}",
            "--web.enable-remote-write-receiver",
        ]
        self.process = subprocess.Popen(["prometheus", "--config.file=prometheus.yml", *flags], cwd=folder)

    def __enter__(self):
        until(lambda: fetch(f"http://{self.address}/-/ready"))
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def ask(self, route, **parameters):
        url = f"http://{self.address}/api/v1/{route}?{urllib.parse.urlencode(parameters)}"
        try:
            return json.load(urllib.request.urlopen(url, timeout=10))["data"]
        except urllib.error.HTTPError as refusal:
            raise AssertionError(f"{parameters}: {refusal.read()}") from None

    def query(self, query):
        return self.ask("query", query=query)["result"]

    def value(self, query):
        [series] = self.query(query)
        return float(series["value"][1])
