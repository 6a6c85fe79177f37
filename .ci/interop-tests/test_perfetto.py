"""Decoded with the schema in Perfetto's own package."""

import csv
import io
import json
import socket
import time
from collections import defaultdict
from itertools import pairwise

from conftest import RULE, run
from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as schema
from pytest import approx


def read(data):
    """Each track's events, by the names from its host down to itself."""
    trace = schema.Trace.FromString(data)
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size
    paths, tracks, clock = {}, defaultdict(list), None
    for packet in trace.packet:
        assert packet.trusted_packet_sequence_id
        if packet.HasField("clock_snapshot"):
            clock = packet.clock_snapshot.primary_trace_clock
        elif packet.HasField("track_descriptor"):
            track = packet.track_descriptor
            parent = paths[track.parent_uuid] if track.HasField("parent_uuid") else ()
            unit = f" [{track.counter.unit_name}]" if track.HasField("counter") else ""
            paths[track.uuid] = (*parent, track.name + unit)
        else:
            assert packet.timestamp_clock_id == clock == schema.BUILTIN_CLOCK_REALTIME
            tracks[paths[packet.track_event.track_uuid]].append((packet.timestamp, packet.track_event))
    return tracks


def slices(events):
    kinds = [schema.TrackEvent.TYPE_SLICE_BEGIN, schema.TrackEvent.TYPE_SLICE_END]
    assert [event.type for _, event in events] == kinds * (len(events) // 2)
    return [(begin[0], end[0]) for begin, end in zip(events[::2], events[1::2], strict=True)]


def test_a_trace_has_each_hosts_events_and_counters_on_utc(record, tmp_path):
    for host in "ab":
        recorder = record("--hostname", host, "--label", "rack=12")
        recorder.event(7)
        time.sleep(0.5)
        recorder.event(8)
        recorder.stop()
    tracks = read(run(tmp_path, "export 0/events.tbr 1/events.tbr --format perfetto"))
    assert {path[:2] for path in tracks} == {("a", "lo"), ("b", "lo")}

    events = [json.loads(line) for line in run(tmp_path, "events --json 1/events.tbr").splitlines()]
    marks = tracks["b", "lo", f"event: {RULE}"]
    assert slices(marks) == [(event["begin_utc_ns"], event["end_utc_ns"]) for event in events]
    details = {detail.name: detail.string_value for detail in marks[0][1].debug_annotations}
    assert (marks[0][1].name, details["peak"], details["label_rack"]) == (RULE, "7", "12")
    levels = {ns: event.counter_value for ns, event in tracks["b", "lo", "level []"]}
    assert [levels[event["begin_utc_ns"]] for event in events] == [7, 8]
    # Nothing was kept between the two captures, and the trace says so.
    [gaps] = [slices(marks) for path, marks in tracks.items() if path[0] == "b" and "no samples" in path[2]]
    assert any(events[0]["end_utc_ns"] <= begin and begin + 2e8 < end for begin, end in gaps)

    run(tmp_path, "export 1/events.tbr --event 2 --counters level -o one.pftrace")
    one = read((tmp_path / "one.pftrace").read_bytes())
    assert slices(one["b", "lo", f"event: {RULE}"]) == slices(marks)[1:]
    assert ("b", "lo", "host [bytes/s]") in set(tracks) - set(one)


def test_the_area_under_a_rate_is_its_total_and_a_missing_value_is_marked(record):
    recorder = record("--record-all")
    for level in 1, "no number", 2:
        recorder.set_level(level)
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.bind(("127.0.0.1", 0))
            sender.sendto(bytes(30_000), sender.getsockname())
        time.sleep(0.2)
    recorder.stop()
    tracks = {
        path[2]: events
        for path, events in read(run(recorder.folder, "export events.tbr --format perfetto")).items()
    }
    rows = list(csv.DictReader(io.StringIO(run(recorder.folder, "export events.tbr").decode())))
    points = tracks["host [bytes/s]"]
    area = sum(
        event.double_counter_value * (later - ns) / 1e9 for (ns, event), (later, _) in pairwise(points)
    )
    assert area == approx(int(rows[-1]["host"]) - int(rows[0]["host"]), rel=0.01) and area > 60_000
    [(begin, end)] = slices(tracks["no value: level"])
    missing = [int(row["timestamp_ns"]) for row in rows if not row["level"]]
    assert begin < missing[0] < missing[-1] < end


def test_a_recording_and_a_thinned_copy_share_their_events_and_not_their_points(record):
    recorder = record("--record-all", "--keep", "1m", "--listen", "unix:control", "--hostname", "a")
    recorder.event()
    run(recorder.folder, "fetch --to unix:control --since 1m --step 10ms -o copy.tbr")
    recorder.stop()
    data = run(recorder.folder, "export events.tbr copy.tbr --format perfetto")
    assert len(slices(read(data)["a", "lo", f"event: {RULE}"])) == 1
    names = [packet.track_descriptor.name for packet in schema.Trace.FromString(data).packet]
    assert (names.count("level"), names.count("level_greatest")) == (2, 1)
