/* traceback: a flight recorder for counters. SPDX-License-Identifier: Apache-2.0
 *
 * Made by cbindgen from engine/capi/src; change it there.
 *
 * Every pointer must be null or valid, and every string UTF-8 and NUL-terminated. A null pointer where one
 * is needed gives TRACEBACK_NULL_ARGUMENT. No function unwinds, prints, exits or installs a signal handler.
 *
 * An engine belongs to the process that started it. In the child of a fork(), no call on an inherited handle
 * waits, or touches the parent's files: traceback_push, traceback_trigger, traceback_get_stats and
 * traceback_stop give TRACEBACK_STOPPED, traceback_add and traceback_set are not recorded, no subscriber is
 * called, and handles may be freed. The child holds none of the parent's paths, and may start an engine of its
 * own. So a daemon starts its engine after it has forked. A child that is forked inside a subscriber must not
 * return from it, and one that is made by _Fork() or clone() must not use inherited handles at all. */

#ifndef TRACEBACK_H
#define TRACEBACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// One worker's share of the counters.
typedef struct traceback_counters traceback_counters;

// A recorder at work.
typedef struct traceback_engine traceback_engine;

// Pushes samples into an engine.
typedef struct traceback_input traceback_input;

// Rules and settings. They may be used for several starts, and freed once those have returned.
typedef struct traceback_options traceback_options;

// What a call came to. The numbers never change, and later releases may add more.
typedef int32_t traceback_status;

// What an engine has done so far.
typedef struct traceback_stats {
  // Samples judged.
  uint64_t samples;
  // Samples that the source lost, or that found the input ring full.
  uint64_t lost_by_source;
  // Rows that should be in the recording and are not.
  uint64_t dropped_by_writer;
  // Events begun.
  uint64_t events;
  // Zero, until later releases use them.
  uint64_t reserved[12];
} traceback_stats;

// An event's begin or end. Its strings live until the subscriber returns. Later releases may add fields at the end.
typedef struct traceback_event {
  // The rule's name, or "manual".
  const char *rule;
  // A manual trigger's reason; otherwise empty.
  const char *reason;
  // False for an end.
  bool begins;
  // The sample on which the rule flipped.
  uint64_t sample;
  // That sample's time.
  uint64_t timestamp_ns;
  // What tripped the rule; at an end, the event's peak.
  double value;
} traceback_event;

// Must not unwind or `longjmp`, nor call `traceback_stop`.
typedef void (*traceback_subscriber)(const struct traceback_event *event, void *context);

// Done.
#define TRACEBACK_OK 0

// A pointer that is needed is null.
#define TRACEBACK_NULL_ARGUMENT 1

// The rules or the options are wrong, or a string is not UTF-8.
#define TRACEBACK_BAD_CONFIG 2

// The device cannot be opened.
#define TRACEBACK_SOURCE_FAILED 3

// Another recorder is using an output's path.
#define TRACEBACK_BUSY 4

// The system refused a file, memory or a thread.
#define TRACEBACK_IO_FAILED 5

// There is no room for the sample or the trigger.
#define TRACEBACK_FULL 6

// There is not one value for each counter.
#define TRACEBACK_WRONG_LENGTH 7

// The engine has stopped, but something that it detected was not written.
#define TRACEBACK_OUTPUT_LOST 8

// A bug in the library.
#define TRACEBACK_PANICKED 9

// The engine has stopped, and takes no more samples; or it is that of the parent of a fork.
#define TRACEBACK_STOPPED 10

// The device is away or hung and has never given a sample, so a trigger has no history to capture.
#define TRACEBACK_NO_SAMPLE 11

// The look-back has no sample of the span.
#define TRACEBACK_NOT_HELD 12

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The host's UTC, in nanoseconds since 1970.
//
// Threads: any.
uint64_t traceback_now_ns(void);

// Starts an engine that is fed by `traceback_push`. The results are set only on success.
//
// Threads: any.
traceback_status traceback_start_push(const struct traceback_options *options,
                                      struct traceback_engine **engine,
                                      struct traceback_input **input);

// Starts an engine that sums its workers' counters once a period. `counters` has room for `workers` handles.
//
// Threads: any.
traceback_status traceback_start_counters(const struct traceback_options *options,
                                          struct traceback_engine **engine,
                                          struct traceback_counters **counters,
                                          size_t workers);

// Starts an engine on a device's DOCA or Linux counters.
//
// Threads: any.
traceback_status traceback_start_device(const struct traceback_options *options,
                                        struct traceback_engine **engine,
                                        const char *device);

// Adds a sample: its time, and each counter's value in order. Wait-free, with no allocation or system call.
// With `TRACEBACK_FULL` the sample is lost, and becomes a gap. After `traceback_stop` it gives
// `TRACEBACK_STOPPED`.
//
// Threads: one at a time for each input.
traceback_status traceback_push(struct traceback_input *input,
                                uint64_t timestamp_ns,
                                const uint64_t *values,
                                size_t count);

// Frees an input, before or after its engine stops. Null does nothing.
//
// Threads: any, when no other call is using it.
void traceback_input_free(struct traceback_input *input);

// Adds to this worker's share of the counter at that position. Wait-free. Null, or a position past the
// last, does nothing.
//
// Threads: one at a time for each handle.
void traceback_add(struct traceback_counters *counters,
                   size_t counter,
                   uint64_t amount);

// Sets this worker's share, for a gauge. Otherwise as `traceback_add`.
//
// Threads: one at a time for each handle.
void traceback_set(struct traceback_counters *counters, size_t counter, uint64_t value);

// Frees a worker's handle, before or after its engine stops. Its share still counts. Null does nothing.
//
// Threads: any, when no other call is using it.
void traceback_counters_free(struct traceback_counters *counters);

// Captures the history and one depth of samples after it. Wait-free, with no allocation or system call.
// `reason` may be null; it is cut to 120 bytes, and before anything that is not UTF-8.
// Nothing is captured after `TRACEBACK_NO_SAMPLE`, `TRACEBACK_FULL` or `TRACEBACK_STOPPED`. While the device is
// away or hung, the history up to its last sample is captured.
//
// Threads: any number at once.
traceback_status traceback_trigger(const struct traceback_engine *engine,
                                   const char *reason);

// Saves a past span of the look-back into the recording, as an event that begins at `utc_ns` and lasts for
// `duration_ns`, or for one depth of samples if that is 0. Whatever part of it is held is saved; if none is, the
// status is `TRACEBACK_NOT_HELD`. It needs `traceback_options_keep`, and `reason` is as for `traceback_trigger`.
// This waits until the recording has taken the span, so it is not for a poll loop.
//
// Threads: any number at once.
traceback_status traceback_trigger_at(const struct traceback_engine *engine,
                                      const char *reason,
                                      uint64_t utc_ns,
                                      uint64_t duration_ns);

// The live statistics. This allocates, but never delays the engine. After a failure they are all zero.
//
// Threads: any number at once.
traceback_status traceback_get_stats(const struct traceback_engine *engine,
                                     struct traceback_stats *stats);

// Writes everything that has been fed, closes the files, and frees the engine, whatever the status.
// `summary` may be null. Otherwise it is always written, with zeros if there is no engine.
//
// Threads: any, when no other call is using the engine.
traceback_status traceback_stop(struct traceback_engine *engine, struct traceback_stats *summary);

// New options, with no rules and no outputs.
//
// Threads: any. One set of options is for one thread at a time, in all `traceback_options_` calls.
struct traceback_options *traceback_options_new(void);

// Frees the options. Null does nothing.
//
// Threads: any, when no other call is using them.
void traceback_options_free(struct traceback_options *options);

// Takes the period, depth, counters and rules from a rules file.
//
// Threads: one at a time.
traceback_status traceback_options_rules_file(struct traceback_options *options, const char *path);

// Takes them from the text of a rules file.
//
// Threads: one at a time.
traceback_status traceback_options_rules_text(struct traceback_options *options, const char *json);

// Writes the recording here. An earlier run's becomes NAME.1.
//
// Threads: one at a time.
traceback_status traceback_options_recording(struct traceback_options *options, const char *path);

// Writes the text log here.
//
// Threads: one at a time.
traceback_status traceback_options_text_log(struct traceback_options *options, const char *path);

// Keeps the history and the input ring in this file, best on tmpfs, for `traceback recover`.
//
// Threads: one at a time.
traceback_status traceback_options_black_box(struct traceback_options *options, const char *path);

// Also records `device`, or all that match a pattern, with the counters and rules in the file at `rules_path`.
// An event on any track captures them all. It may be called for several devices.
//
// Threads: one at a time.
traceback_status traceback_options_add_device(struct traceback_options *options,
                                              const char *device,
                                              const char *rules_path);

// Bounds the outputs' files together. The default is 1 GiB.
//
// Threads: one at a time.
traceback_status traceback_options_max_disk(struct traceback_options *options, uint64_t bytes);

// Bounds the bytes written to the outputs' files in any 24 hours, across restarts. A rule that has used
// its share keeps its markers and loses its rows. By default there is no bound.
//
// Threads: one at a time.
traceback_status traceback_options_max_write(struct traceback_options *options,
                                             uint64_t bytes);

// Keeps every sample of the last `ns` in memory, and older ones thinned, for `traceback_trigger_at`. That takes at
// most `bytes`, or 384 MiB for each device if that is 0.
//
// Threads: one at a time.
traceback_status traceback_options_keep(struct traceback_options *options,
                                        uint64_t ns,
                                        uint64_t bytes);

// How often new samples are judged. The default is 20 ms.
//
// Threads: one at a time.
traceback_status traceback_options_poll_interval(struct traceback_options *options, uint64_t ns);

// Keeps every sample in the recording, event or not.
//
// Threads: one at a time.
traceback_status traceback_options_record_all(struct traceback_options *options, bool all);

// The CPUs for the engine's threads. By default they are the caller's; but if the caller is pinned to one,
// they are all the others.
//
// Threads: one at a time.
traceback_status traceback_options_cpus(struct traceback_options *options,
                                        const size_t *cpus,
                                        size_t count);

// Calls `subscriber` with each begin and end, on a thread of the engine's. A slow one only loses notices.
// `context` must stay valid until `traceback_stop` has returned, and so has any call that it left stuck.
//
// Threads: one at a time.
traceback_status traceback_options_subscribe(struct traceback_options *options,
                                             traceback_subscriber subscriber,
                                             void *context);

// A few words for any status, in a string that lives for ever.
//
// Threads: any.
const char *traceback_status_text(traceback_status status);

// The full message of this thread's latest failure, valid until its next. The wait-free calls leave none.
//
// Threads: any; each has its own.
const char *traceback_last_error(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TRACEBACK_H */
