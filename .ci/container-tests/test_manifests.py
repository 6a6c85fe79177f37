"""The manifests, as a real API server and the Prometheus Operator's types judge them."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import MANIFESTS, ROOT, objects_in, run, until


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    """An API server with nothing behind it but its store, so no pod ever runs."""
    folder = tmp_path_factory.mktemp("cluster")
    run("openssl", "genrsa", "-out", folder / "key.pem", "2048")
    (folder / "tokens.csv").write_text("test,test,1,system:masters\n")
    flags = [
        "--etcd-servers=http://127.0.0.1:2379",
        "--cert-dir=.",
        "--bind-address=127.0.0.1",
        "--advertise-address=192.0.2.1",
        "--token-auth-file=tokens.csv",
        "--allow-privileged",
        "--disable-admission-plugins=ServiceAccount",
        "--service-account-issuer=test",
        "--service-account-key-file=key.pem",
        "--service-account-signing-key-file=key.pem",
    ]
    servers = [subprocess.Popen(words, cwd=folder) for words in (["etcd"], ["kube-apiserver", *flags])]
    client = ["kubectl", "--server=https://127.0.0.1:6443", "--token=test", f"--cache-dir={folder}"]
    client.append(f"--certificate-authority={folder / 'apiserver.crt'}")
    client.append("--tls-server-name=kubernetes")
    try:
        until(lambda: subprocess.run([*client, "get", "--raw=/readyz"]).returncode == 0)
        yield lambda *words, **options: run(*client, *words, **options)
    finally:
        for server in servers:
            server.kill()


def documented_overlay(folder):
    """The manual's own example, with every component."""
    manual = (ROOT / "docs/kubernetes.md").read_text()
    text = re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1]
    shutil.copytree(MANIFESTS, folder, dirs_exist_ok=True)
    (folder / "site").mkdir()
    (folder / "site/kustomization.yaml").write_text(text + "components: [../doca, ../dts]\n")
    shutil.copy(ROOT / "examples/roce.json", folder / "site/rules.json")
    return folder / "site"


def test_the_api_server_takes_every_object_and_the_pod_with_no_warning(kubectl, tmp_path):
    for folder in MANIFESTS / "base", documented_overlay(tmp_path):
        objects = objects_in(folder)
        template = objects["DaemonSet"]["spec"]["template"]
        # A pod meets checks that its template does not.
        metadata = {"name": folder.name, "namespace": "traceback"}
        objects["Pod"] = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
        for kind in "Namespace", "ConfigMap", "DaemonSet", "Pod":
            kubectl(
                "apply",
                "--validate=strict",
                "--warnings-as-errors",
                "-f",
                "-",
                input=json.dumps(objects[kind]),
            )
        # A ConfigMap whose name changed with its content would restart the pods, and lose their look-back.
        assert template["spec"]["volumes"][0]["configMap"]["name"] == objects["ConfigMap"]["metadata"]["name"]
        assert objects["ConfigMap"]["metadata"]["name"] == "traceback-rules"
    [container] = template["spec"]["containers"]
    assert container["securityContext"]["privileged"] and "--dts=/run/dts" in container["args"]
    assert "pcie_write" in objects["ConfigMap"]["data"]["rules.json"]


def test_the_pod_monitor_has_the_operators_type_and_finds_the_pod():
    objects = objects_in(MANIFESTS / "base")
    monitor, template = objects["PodMonitor"], objects["DaemonSet"]["spec"]["template"]
    with tempfile.TemporaryDirectory(dir=os.environ["OPERATOR_TYPES"]) as folder:
        module = "@kubernetes-models/prometheus-operator/monitoring.coreos.com/v1/PodMonitor"
        source = Path(folder) / "monitor.mts"
        heading = f'import type {{IPodMonitor}} from "{module}";'
        source.write_text(f"{heading} export const it: IPodMonitor = {json.dumps(monitor)};")
        run("tsc", "--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", source, cwd=folder)
    spec, labels = monitor["spec"], template["metadata"]["labels"]
    assert spec["selector"]["matchLabels"] == labels and labels[spec["jobLabel"]] == "traceback"
    assert spec["podMetricsEndpoints"][0]["port"] == template["spec"]["containers"][0]["ports"][0]["name"]
