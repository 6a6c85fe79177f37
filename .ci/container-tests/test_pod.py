"""Runs the DaemonSet's containers in a chroot of the image, with their arguments, privileges and mounts."""

import os
import re
import subprocess
from pathlib import Path

from conftest import MANIFESTS, get, objects_in, run, until

IMAGE = Path(os.environ["IMAGE"])
OBJECTS = objects_in(MANIFESTS / "base")
POD = OBJECTS["DaemonSet"]["spec"]["template"]["spec"]
[CONTAINER] = POD["containers"]
METRICS = "http://127.0.0.1:9464/metrics"


def publish_rules(volume, version, text):
    """Updates a ConfigMap's volume as the kubelet does."""
    (volume / version).mkdir()
    (volume / version / "rules.json").write_text(text)
    (volume / "..next").symlink_to(version)
    (volume / "..next").rename(volume / "..data")


def mount_root(folder):
    """Mounts the image read-only, and a folder for each volume as the kubelet would make it."""
    volumes = {volume["name"]: volume for volume in POD["volumes"]}
    for mount in CONTAINER["volumeMounts"]:
        (IMAGE / mount["mountPath"].lstrip("/")).mkdir(parents=True, exist_ok=True)
    for name in "proc", "sys":
        (IMAGE / name).mkdir(exist_ok=True)
    # The folder that the image was unpacked into is not a part of it.
    IMAGE.chmod(0o755)
    run("mount", "--bind", "-o", "ro", IMAGE, IMAGE)
    run("mount", "-t", "proc", "proc", IMAGE / "proc")
    run("mount", "-t", "sysfs", "-o", "ro", "sysfs", IMAGE / "sys")
    for mount in CONTAINER["volumeMounts"]:
        source = folder / mount["name"]
        source.mkdir()
        source.chmod(0o777 if "emptyDir" in volumes[mount["name"]] else 0o755)
        access = "ro" if mount.get("readOnly") else "rw"
        run("mount", "--bind", "-o", access, source, IMAGE / mount["mountPath"].lstrip("/"))


def inside(container, words):
    """The command line that runs `words` with a container's privileges."""
    context = POD["securityContext"] | container["securityContext"]
    assert context["capabilities"]["drop"] == ["ALL"] and context["readOnlyRootFilesystem"]
    added = "".join(f",+{name.lower()}" for name in context["capabilities"].get("add", []))
    identity = [f"--reuid={context['runAsUser']}", f"--regid={context['runAsGroup']}", "--clear-groups"]
    limits = ["--no-new-privs", "--inh-caps=-all", f"--bounding-set=-all{added}"]
    return ["chroot", IMAGE, "setpriv", *identity, *limits, *words]


def probe(name):
    return get(
        f"http://127.0.0.1:{CONTAINER['ports'][0]['containerPort']}{CONTAINER[name]['httpGet']['path']}"
    )


def test_the_pod_records_with_no_privilege_reloads_its_rules_and_stops(tmp_path):
    # The two ends of a veth pair have the names of cards.
    run("ip", "link", "add", "mlx5_a", "up", "type", "veth", "peer", "name", "mlx5_b")
    mount_root(tmp_path)
    rules = OBJECTS["ConfigMap"]["data"]["rules.json"]
    publish_rules(tmp_path / "rules", "..1", rules)
    (tmp_path / "rules/rules.json").symlink_to("..data/rules.json")
    # The second round is a pod that starts on the files of the one before.
    for round_number in 1, 2:
        for container in POD["initContainers"]:
            run(*inside(container, container["command"]))
        env = {variable["name"]: variable.get("value", "gpu7") for variable in CONTAINER["env"]}
        args = [re.sub(r"\$\((\w+)\)", lambda name, env=env: env[name[1]], arg) for arg in CONTAINER["args"]]
        recorder = subprocess.Popen(inside(CONTAINER, ["traceback", *args]))
        try:
            until(lambda: all(probe(name) for name in ("startupProbe", "livenessProbe", "readinessProbe")))
            status = Path(f"/proc/{recorder.pid}/status").read_text()
            assert re.search(r"CapBnd:\s+0+\n", status) and re.search(r"Uid:\s+65532", status)
            until(lambda: 'peak_rate{counter="rx_bytes",window="10ms",device="mlx5_b"}' in get(METRICS))

            publish_rules(
                tmp_path / "rules",
                f"..{round_number + 1}",
                rules.replace("Rx drops", f"Drops {round_number}"),
            )
            until(lambda number=round_number: f'rule="Drops {number}"' in get(METRICS))
            assert re.search(r"host +gpu7", run(*inside(CONTAINER, ["traceback", "status"])))
            run(*inside(CONTAINER, ["traceback", "trigger"]))
            assert "on 1 host" in run(*inside(CONTAINER, ["traceback", "explain", "--since", "1m"]))
            recorder.terminate()
            assert recorder.wait(POD["terminationGracePeriodSeconds"]) == 0
        finally:
            recorder.kill()
    events = run(*inside(CONTAINER, ["traceback", "events", "--json", "/var/lib/traceback"]))
    assert events.count('"manual"') == 2
