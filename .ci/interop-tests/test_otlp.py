"""Decoded with the official protobuf definitions."""

import gzip
import ssl
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

from conftest import RULE, until
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as metrics
from opentelemetry.proto.metrics.v1.metrics_pb2 import AGGREGATION_TEMPORALITY_CUMULATIVE


def serve(answers=(), tls=None, decode=lambda request: None):
    """Gives `answers` (status, headers, body) in turn, and then 200. Returns its URL and what it has had."""
    requests, answers = [], list(answers)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.body = gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body
            self.time = time.monotonic()
            decode(self)
            requests.append(self)
            status, headers, reply = answers.pop(0) if answers else (200, {}, b"")
            self.send_response(status)
            for header in (headers | {"Content-Length": len(reply)}).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(reply)

    server = HTTPServer(("127.0.0.1", 0), Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}", requests


def collector(answers=(), tls=None):
    def decode(request):
        [request.logs] = logs.ExportLogsServiceRequest.FromString(request.body).resource_logs
        request.records = request.logs.scope_logs[0].log_records

    return serve(answers, tls, decode)


def fields(message):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in message.attributes}


def test_each_begin_and_end_arrives_with_its_rule_value_and_labels(record):
    url, requests = collector()
    recorder = record(
        "--otlp",
        "--label",
        "rack=12",
        OTEL_EXPORTER_OTLP_ENDPOINT=f"{url}/base/",
        OTEL_SERVICE_NAME="dpu",
        OTEL_EXPORTER_OTLP_HEADERS="api-key=a%20b",
        OTEL_EXPORTER_OTLP_LOGS_COMPRESSION="gzip",
    )
    recorder.event()
    assert recorder.stop()["otlp_dropped"] == 0
    records = [fields(own) for request in requests for own in request.records]
    assert [(own["rule"], own["state"], own["value"], own["rack"]) for own in records] == [
        (RULE, "begin", 9, "12"),
        (RULE, "end", 9, "12"),
    ]
    first = requests[0]
    assert (first.path, first.headers["api-key"], fields(first.logs.resource)["service.name"]) == (
        "/base/v1/logs",
        "a b",
        "dpu",
    )
    assert first.records[0].time_unix_nano > 1e18


def test_only_what_the_protocol_allows_is_retried(record):
    partial = logs.ExportLogsServiceResponse(
        partial_success={"rejected_log_records": 1, "error_message": "no"}
    )
    url, requests = collector(
        [(503, {"Retry-After": 2}, b""), (200, {}, partial.SerializeToString()), (400, {}, b"")]
    )
    recorder = record("--otlp", url)
    for count, level in (2, 9), (3, 0), (4, 9):
        recorder.set_level(level)
        until(lambda count=count: len(requests) == count)
    assert recorder.stop()["otlp_dropped"] == 2
    assert [[fields(own)["state"] for own in request.records] for request in requests] == [
        ["begin"],
        ["begin"],
        ["end"],
        ["begin"],
    ]
    assert requests[1].time - requests[0].time >= 2


def test_tls_needs_a_trusted_certificate(record, tmp_path):
    key, certificate = str(tmp_path / "key.pem"), str(tmp_path / "certificate.pem")
    subprocess.run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-subj",
            "/CN=collector",
            "-keyout",
            key,
            "-out",
            certificate,
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-addext",
            "basicConstraints=critical,CA:FALSE",
        ],
        check=True,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    url, _ = collector(tls=tls)
    for env, dropped in ({}, 2), ({"OTEL_EXPORTER_OTLP_CERTIFICATE": certificate}, 0):
        recorder = record("--otlp", url, **env)
        recorder.event()
        assert recorder.stop()["otlp_dropped"] == dropped


def test_the_metrics_arrive_as_sums_gauges_and_histograms_and_once_more_at_exit(record):
    partial = metrics.ExportMetricsServiceResponse(partial_success={"rejected_data_points": 3})
    url, requests = serve([(200, {}, partial.SerializeToString())])
    recorder = record(
        *["--otlp-metrics", "--hostname", "dpu7", "--label", "rack=12"],
        OTEL_EXPORTER_OTLP_ENDPOINT=url,
        OTEL_EXPORTER_OTLP_METRICS_COMPRESSION="gzip",
        OTEL_METRIC_EXPORT_INTERVAL="200",
    )
    until(lambda: len(requests) >= 2)
    recorder.event()
    summary = recorder.stop()
    assert summary["otlp_metrics_dropped"] == 3

    def decoded(request):
        message = metrics.ExportMetricsServiceRequest.FromString(request.body)
        size = message.ByteSize()
        message.DiscardUnknownFields()
        assert (request.path, message.ByteSize()) == ("/v1/metrics", size)
        [of_resource] = message.resource_metrics
        assert fields(of_resource.resource)["service.instance.id"] == "dpu7"
        return {
            metric.name.removeprefix("traceback_"): metric for metric in of_resource.scope_metrics[0].metrics
        }

    first, last = decoded(requests[0]), decoded(requests[-1])
    [earlier], [samples] = (it["samples_total"].sum.data_points for it in (first, last))
    assert (samples.as_int, fields(samples)) == (summary["samples"], {"device": "lo", "rack": "12"})
    assert 1e18 < earlier.start_time_unix_nano == samples.start_time_unix_nano < earlier.time_unix_nano
    counted, rates = last["counted_total"].sum, last["byte_rate"].histogram
    assert counted.is_monotonic
    assert (
        counted.aggregation_temporality == rates.aggregation_temporality == AGGREGATION_TEMPORALITY_CUMULATIVE
    )
    assert [point.as_double for point in last["greatest_value"].gauge.data_points] == [9]
    [point] = rates.data_points
    assert len(point.bucket_counts) == len(point.explicit_bounds) + 1 and 45e9 in point.explicit_bounds
    assert sum(point.bucket_counts) == point.count > 0
