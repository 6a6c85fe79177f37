/* A packet loop over loopback UDP that pushes its own counters, suffers a stall, and records it.
 *
 *   cc dataplane.c $(pkg-config --cflags --libs traceback) -o dataplane && ./dataplane OUT.tbr
 */
#define _POSIX_C_SOURCE 200809L
#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>
#include <traceback.h>
#include <unistd.h>

static const char RULES[] =
	"{\"diag_sample_period_ns\": 100000, \"sample_history_depth\": 1000,"
	" \"data-ids\": [{\"data_id\": \"app:packets\", \"unit\": \"packets\"},"
	"                {\"data_id\": \"app:loop_time\", \"kind\": \"gauge\", \"unit\": \"ns\"}],"
	" \"rules\": [{\"name\": \"slow loop\", \"data_id\": \"loop_time\", \"comparison_type\": \"gt\","
	"              \"comparison_value\": 1500000, \"begin_after\": 10, \"end_after\": 200}]}";

static void check(traceback_status status)
{
	if (status != TRACEBACK_OK) {
		fprintf(stderr, "%s: %s\n", traceback_status_text(status), traceback_last_error());
		exit(1);
	}
}

static void pause_us(long us)
{
	struct timespec time = {0, us * 1000};
	nanosleep(&time, NULL);
}

static void on_event(const traceback_event *event, void *context)
{
	fprintf((FILE *)context, "%s %s at sample %" PRIu64 "\n", event->rule, event->begins ? "begins" : "ends", event->sample);
}

/* A UDP socket that is connected to itself. */
static int open_loop(void)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t length = sizeof address;
	int udp = socket(AF_INET, SOCK_DGRAM, 0);
	if (udp < 0 || bind(udp, (struct sockaddr *)&address, length) || getsockname(udp, (struct sockaddr *)&address, &length) ||
	    connect(udp, (struct sockaddr *)&address, length)) {
		perror("loopback UDP");
		exit(1);
	}
	return udp;
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fprintf(stderr, "usage: %s OUT.tbr\n", argv[0]);
		return 2;
	}
	traceback_engine *engine;
	traceback_input *input;
	traceback_options *options = traceback_options_new();
	check(traceback_options_rules_text(options, RULES));
	check(traceback_options_recording(options, argv[1]));
	check(traceback_options_subscribe(options, on_event, stdout));
	check(traceback_start_push(options, &engine, &input));
	traceback_options_free(options);

	int udp = open_loop();
	char packet[256] = {0};
	uint64_t packets = 0, last = traceback_now_ns();
	for (int turn = 0; turn < 3000; turn++) {
		packets += send(udp, packet, sizeof packet, 0) > 0 && recv(udp, packet, sizeof packet, MSG_DONTWAIT) > 0;
		/* The stall: for 50 turns, something blocks for 2 ms. */
		pause_us(turn >= 2000 && turn < 2050 ? 2000 : 40);
		uint64_t now = traceback_now_ns(), values[] = {packets, now - last};
		/* A full ring costs this sample and nothing else, so the loop goes on. */
		traceback_push(input, now, values, 2);
		last = now;
	}
	close(udp);

	traceback_stats summary;
	traceback_input_free(input);
	check(traceback_stop(engine, &summary));
	printf("%" PRIu64 " samples, %" PRIu64 " events; see: traceback show %s\n", summary.samples, summary.events, argv[1]);
	return 0;
}
