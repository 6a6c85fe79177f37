"""Scraping, remote write, the dashboard's queries and the alerts, on a real Prometheus."""

import json
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

from conftest import PACKAGING, RULE, until
from prometheus_server import Prometheus, fetch, free_address
from test_otlp import serve


def test_a_server_scrapes_an_event_with_its_rack(record, tmp_path):
    recorder = record(
        "--listen", "127.0.0.1:0", "--label", "rack=12", "--label", '9 odd=a"b\\', "--label", "unit=7"
    )
    recorder.event()
    subprocess.run(
        ["promtool", "check", "metrics"], input=fetch(f"http://{recorder.address()}/metrics"), check=True
    )
    with Prometheus(tmp_path, [recorder.address()]) as server:
        [series] = until(lambda: server.query("traceback_events_total > 0"))
    assert (series["metric"]["rule"], series["metric"]["rack"], series["value"][1]) == (RULE, "12", "1")


def test_remote_write_brings_the_same_series_and_the_last_values(record, tmp_path):
    own = free_address()
    flags = [
        "--remote-write",
        f"http://{own}",
        "--push-interval",
        "200ms",
        "--hostname",
        "dpu7",
        "--label",
        "empty=",
    ]
    recorder = record(*flags, "--listen", "127.0.0.1:0")
    until(lambda: "remote write: cannot reach" in recorder.said())
    recorder.event()
    away_until = time.time()
    with Prometheus(tmp_path, [recorder.address()], own) as server:

        def series_of(instance):
            found = server.query(f'{{__name__=~"traceback_.*", instance="{instance}"}}')
            return sorted(json.dumps(series["metric"] | {"instance": ""}) for series in found)

        until(lambda: (scraped := series_of(recorder.address())) and scraped == series_of("dpu7"))
        assert server.ask("query", query='traceback_samples_total{instance="dpu7"}', time=away_until)[
            "result"
        ]

        # A series that has gone is marked stale, and does not linger for five minutes.
        unjudged = 'traceback_rule_no_verdict_seconds{instance="dpu7"}'
        recorder.set_level("no number")
        until(lambda: server.query(unjudged))
        recorder.set_level(0)
        until(lambda: not server.query(unjudged))

        summary = recorder.stop()
        assert summary["remote_write_dropped"] == 0
        assert server.value('traceback_samples_total{instance="dpu7"}') == summary["samples"]


def test_remote_write_retries_only_what_its_protocol_allows(record):
    url, requests = serve([(500, {}, b"busy"), (204, {}, b""), (400, {}, b"no")])
    url = url.replace("//", "//ann:secret%2F@")
    recorder = record(
        "--remote-write", url, "--push-interval", "1s", TRACEBACK_REMOTE_WRITE_HEADERS="X-Scope-OrgID=a"
    )
    until(lambda: len(requests) >= 4)
    assert recorder.stop()["remote_write_dropped"] > 100
    assert requests[0].body == requests[1].body != requests[2].body != requests[3].body
    names = [
        "Content-Encoding",
        "Content-Type",
        "X-Prometheus-Remote-Write-Version",
        "X-Scope-OrgID",
        "Authorization",
    ]
    wanted = ["snappy", "application/x-protobuf", "0.1.0", "a", "Basic YW5uOnNlY3JldC8="]
    assert [requests[0].headers[name] for name in names] == wanted
    assert "500 (busy)" in recorder.said() and "secret" not in recorder.said()


def filled_in(query, values):
    return re.sub(r"\$(\w+)", lambda name: values[name[1]], query)


def test_every_query_of_the_dashboard_has_an_answer(record, tmp_path):
    dashboard = json.loads((PACKAGING / "dashboard.json").read_text())
    own = free_address()
    with Prometheus(tmp_path, address=own) as server, socket.socket(type=socket.SOCK_DGRAM) as sender:
        recorder = record("--remote-write", f"http://{own}", "--push-interval", "200ms", "--keep", "1m")
        rules_file = json.loads((recorder.folder / "rules.json").read_text())
        rules_file["data-ids"].append({"name": "packets", "data_id": "netdev:rx_packets"})
        (recorder.folder / "rules.json").write_text(json.dumps(rules_file))
        recorder.process.send_signal(signal.SIGHUP)
        until(lambda: server.query('count_over_time(traceback_peak_rate{counter="packets"}[1m]) > 2'))
        recorder.event()
        began = time.time()
        sender.bind(("127.0.0.1", 0))
        sender.sendto(bytes(50_000), sender.getsockname())

        values = {"__rate_interval": "1m"}
        for variable in dashboard["templating"]["list"]:
            if variable["type"] == "query":
                match, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
                [value, *_] = server.ask(f"label/{label}/values", **{"match[]": filled_in(match, values)})
                values[variable["name"]] = value
            elif variable["type"] == "custom":
                choices = [choice.split(" : ")[1] for choice in variable["query"].split(", ")]
                assert all(server.query(f'traceback_byte_rate_bucket{{le=~"{le}"}}') for le in choices)
                values[variable["name"]] = variable["current"]["value"]

        for panel in dashboard["panels"]:
            for target in panel.get("targets", []):
                query = filled_in(target["expr"], values)
                [series, *_] = until(lambda query=query: server.query(query))
                assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= set(series["metric"]), query

        [annotation] = dashboard["annotations"]["list"]
        assert began - 60 < server.value(filled_in(annotation["expr"], values)) / 1000 < began
        # One packet is a burst that the mean hides.
        peak = 'max(traceback_peak_rate{counter="host", window="100ms"})'
        until(lambda: server.value(peak) > 400_000)

        def rules():
            return [rule for group in server.ask("rules")["groups"] for rule in group["rules"]]

        until(lambda: any(rule["name"] == "TracebackEvent" and rule["state"] == "firing" for rule in rules()))
        until(lambda: all(rule["health"] == "ok" for rule in rules()))


def test_the_alerts_name_only_metrics_that_exist(record):
    recorder = record("--listen", "127.0.0.1:0", "--max-write", "1GiB", "--fluent", free_address())
    until(lambda: b"peak_rate" in fetch(f"http://{recorder.address()}/metrics"))
    known = set(re.findall(r"# TYPE (\w+)", fetch(f"http://{recorder.address()}/metrics").decode()))
    assert set(re.findall(r"traceback_\w+", (PACKAGING / "alerts.yml").read_text())) <= known


def test_the_alerts_on_peaks_and_pushes_fire_when_they_should():
    subprocess.run(["promtool", "check", "rules", PACKAGING / "alerts.yml"], check=True)
    subprocess.run(["promtool", "test", "rules", Path(__file__).with_name("alert_cases.yml")], check=True)
