/* Each call's edges. Valid as C99 and as C++17. */
#define _POSIX_C_SOURCE 200809L
#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <traceback.h>
#include <unistd.h>

#define RULES(id) "{\"diag_sample_period_ns\": 1000000, \"sample_history_depth\": 4, \"data-ids\": [{\"data_id\": \"" id "\"}], \"rules\": []}"

/* A child can do nothing with its parent's engine. It ends in an exec, so that valgrind seeks no leaks in it. */
static void try_in_a_child(traceback_engine *engine, traceback_input *input)
{
	traceback_stats stats;
	uint64_t value = 1;
	int status;

	if (fork() == 0) {
		alarm(60);
		assert(traceback_push(input, 1, &value, 1) == TRACEBACK_STOPPED && traceback_trigger(engine, NULL) == TRACEBACK_STOPPED);
		assert(traceback_get_stats(engine, &stats) == TRACEBACK_STOPPED && strstr(traceback_last_error(), "forked"));
		assert(traceback_stop(engine, &stats) == TRACEBACK_STOPPED);
		traceback_input_free(input);
		execlp("true", "true", (char *)NULL);
		_exit(1);
	}
	assert(wait(&status) > 0 && status == 0 && access(".api.tbr.lock", F_OK) == 0);
}

static void record_beside_a_device(void)
{
	traceback_options *options = traceback_options_new();
	traceback_engine *engine;
	traceback_input *input;
	traceback_stats stats;
	FILE *file = fopen("nic.json", "w");

	assert(file && fputs(RULES("netdev:rx_bytes"), file) >= 0 && !fclose(file));
	assert(traceback_options_add_device(options, "lo", "absent.json") == TRACEBACK_BAD_CONFIG);
	assert(traceback_options_add_device(options, NULL, "nic.json") == TRACEBACK_NULL_ARGUMENT);
	assert(!traceback_options_rules_text(options, RULES("app:n")) && !traceback_options_add_device(options, "lo", "nic.json"));
	assert(!traceback_start_push(options, &engine, &input));
	/* Nothing is pushed, so any sample is the device's. */
	do
		assert(!sleep(1) && !traceback_get_stats(engine, &stats));
	while (stats.samples == 0);
	assert(!traceback_stop(engine, NULL));
	traceback_input_free(input);
	traceback_options_free(options);
}

static void save_a_past_span(void)
{
	const uint64_t millisecond = 1000000, start = traceback_now_ns() - 500 * millisecond;
	traceback_options *options = traceback_options_new();
	traceback_engine *engine;
	traceback_input *input;
	traceback_stats stats;
	uint64_t value;

	assert(!traceback_options_rules_text(options, RULES("app:n")) && !traceback_options_recording(options, "past.tbr"));
	assert(!traceback_start_push(options, &engine, &input));
	assert(traceback_trigger_at(engine, NULL, start, 0) == TRACEBACK_BAD_CONFIG && !traceback_stop(engine, NULL));
	traceback_input_free(input);

	assert(traceback_options_keep(NULL, 1, 0) == TRACEBACK_NULL_ARGUMENT && !traceback_options_keep(options, 600000 * millisecond, 0));
	assert(!traceback_start_push(options, &engine, &input));
	for (value = 0; value < 100; value++)
		assert(!traceback_push(input, start + value * millisecond, &value, 1));
	do
		assert(!sleep(1) && !traceback_get_stats(engine, &stats));
	while (stats.samples < 100);
	assert(traceback_trigger_at(NULL, NULL, start, 0) == TRACEBACK_NULL_ARGUMENT);
	assert(traceback_trigger_at(engine, "too early", start - 60000 * millisecond, 0) == TRACEBACK_NOT_HELD);
	assert(!traceback_trigger_at(engine, "a late page", start + 50 * millisecond, 10 * millisecond));
	assert(!traceback_stop(engine, NULL));
	traceback_input_free(input);
	traceback_options_free(options);
}

int main(void)
{
	traceback_engine *engine, *second;
	traceback_input *input;
	traceback_counters *workers[2];
	traceback_stats stats;
	uint64_t values[2] = {1, 2};
	size_t cpu = 0;
	traceback_options *options = traceback_options_new();

	assert(traceback_start_push(options, &engine, &input) == TRACEBACK_BAD_CONFIG);
	assert(traceback_options_rules_text(options, "{}") == TRACEBACK_BAD_CONFIG && strstr(traceback_last_error(), "sample_history_depth"));
	assert(traceback_options_rules_file(options, "absent.json") == TRACEBACK_BAD_CONFIG);
	assert(traceback_options_recording(options, "\xff") == TRACEBACK_BAD_CONFIG);
	assert(traceback_options_recording(options, NULL) == TRACEBACK_NULL_ARGUMENT && strstr(traceback_last_error(), "path"));
	assert(traceback_options_max_disk(NULL, 1) == TRACEBACK_NULL_ARGUMENT);
	assert(traceback_options_max_write(NULL, 1) == TRACEBACK_NULL_ARGUMENT);
	assert(traceback_options_cpus(options, NULL, 1) == TRACEBACK_NULL_ARGUMENT);
	assert(traceback_options_cpus(options, &cpu, SIZE_MAX) == TRACEBACK_BAD_CONFIG);
	assert(traceback_options_subscribe(options, NULL, NULL) == TRACEBACK_NULL_ARGUMENT);
	assert(traceback_push(NULL, 0, values, 1) == TRACEBACK_NULL_ARGUMENT && traceback_trigger(NULL, "") == TRACEBACK_NULL_ARGUMENT);
	assert(traceback_stop(NULL, NULL) == TRACEBACK_NULL_ARGUMENT && strlen(traceback_status_text(-1)) > 0);
	memset(&stats, 0xff, sizeof stats);
	assert(traceback_stop(NULL, &stats) == TRACEBACK_NULL_ARGUMENT && stats.samples == 0 && stats.reserved[11] == 0);
	memset(&stats, 0xff, sizeof stats);
	assert(traceback_get_stats(NULL, &stats) == TRACEBACK_NULL_ARGUMENT && stats.events == 0);
	traceback_add(NULL, 0, 1);
	traceback_input_free(NULL);
	traceback_options_free(NULL);

	assert(!traceback_options_rules_text(options, RULES("netdev:rx_bytes")));
	assert(traceback_start_device(options, &engine, "nosuch0") == TRACEBACK_SOURCE_FAILED);
	assert(!traceback_start_device(options, &engine, "lo") && !traceback_stop(engine, NULL));

	record_beside_a_device();
	save_a_past_span();

	assert(!traceback_options_rules_text(options, RULES("app:n")) && !traceback_start_counters(options, &engine, workers, 2));
	traceback_add(workers[0], 0, 5);
	traceback_set(workers[1], 99, 5);
	traceback_counters_free(workers[0]);
	assert(!traceback_stop(engine, NULL));
	traceback_add(workers[1], 0, 5);
	traceback_counters_free(workers[1]);

	assert(!traceback_options_recording(options, "api.tbr") && !traceback_options_black_box(options, "api.box"));
	assert(traceback_start_push(options, NULL, &input) == TRACEBACK_NULL_ARGUMENT && !traceback_start_push(options, &engine, &input));
	assert(traceback_start_push(options, &second, &input) == TRACEBACK_BUSY);
	traceback_options_free(options);
	try_in_a_child(engine, input);
	assert(traceback_push(input, 1, values, 2) == TRACEBACK_WRONG_LENGTH && traceback_push(input, 1, NULL, 1) == TRACEBACK_NULL_ARGUMENT);
	assert(traceback_push(input, 1, values, SIZE_MAX) == TRACEBACK_WRONG_LENGTH);
	assert(!traceback_push(input, 1, values, 1) && !traceback_trigger(engine, NULL) && !traceback_trigger(engine, "a\xff"));
	assert(!traceback_get_stats(engine, &stats) && !traceback_stop(engine, &stats) && stats.samples == 1 && stats.events == 2);
	assert(traceback_push(input, 2, values, 1) == TRACEBACK_STOPPED);
	traceback_input_free(input);
	return 0;
}
