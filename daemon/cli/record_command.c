#include "cli/record.h"

#include "abi/records.h"
#include "base/fd.h"
#include "base/text.h"
#include "capture/checks.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/feature_options.h"
#include "cli/launch.h"
#include "cli/output.h"
#include "cli/question.h"
#include "cli/sender.h"
#include "cli/watch.h"
#include "common/log.h"
#include "proc/cpus.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define SUMMARY_PATHS 3
// After Ctrl-C, most commands are about to exit, and their exit belongs in the recording.
#define EXIT_GRACE_NS SECOND
// A parent hears of an exit just before the last context switch, which is where we do.
#define LAST_SWITCH_US 20000
#define CANNOT_EXECUTE 126
#define NOT_FOUND 127

typedef struct {
	CaptureOptions capture;
	char **command; // NULL if there is none
	int64_t length_ns;
	char *own_cpus; // or NULL
	Caller caller;
	char *path;
	char *partial;	  // where it is written until it is whole
	Client *receiver; // or NULL
	Launch launch;
	int start_error; // errno, if the command could not be run
} Recording;

static void recording_clear(Recording *recording)
{
	launch_cancel(&recording->launch);
	if (recording->partial)
		unlink(recording->partial);
	g_free(recording->partial);
	g_free(recording->path);
	g_free(recording->own_cpus);
	g_clear_pointer(&recording->receiver, client_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recording, recording_clear)

static char *default_path(void)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	return g_date_time_format(now, "dwell-%Y%m%d-%H%M%S.dwell");
}

static bool find_receiver(Recording *recording, const char *address, Credentials credentials,
			  GError **err)
{
	if (address && !is_daemon_address(address))
		return fail(err, ERROR_USAGE,
			    "--to: \"%.64s\" is not a URL such as https://HOST:7117", address);
	return !address || (recording->receiver = client_new(address, credentials, true, err));
}

static bool read_events(CaptureOptions *capture, const GPtrArray *texts, GError **err)
{
	if (texts->len > MAX_EVENTS)
		return fail(err, ERROR_USAGE, "--event: name at most %d", MAX_EVENTS);
	for (; capture->event_count < texts->len; capture->event_count++) {
		PerfEvent *event = &capture->events[capture->event_count];
		if (!event_parse(texts->pdata[capture->event_count], event, err))
			return g_prefix_error(err, "--event: "), false;
		for (const PerfEvent *other = capture->events; other < event; other++)
			if (other->metric.id == event->metric.id)
				return fail(
					err, ERROR_USAGE,
					"--event: the title %s is taken; give each its own, as in EVENT,PERIOD,TITLE",
					event->metric.name);
	}
	return true;
}

static bool read_threshold(CaptureOptions *capture, const char *text, GError **err)
{
	return !text ||
	       (text_parse_duration(text, 0, &capture->threshold_ns, NULL) &&
		capture->threshold_ns >= MICROSECOND && capture->threshold_ns <= SECOND) ||
	       fail(err, ERROR_USAGE,
		    "--off-cpu-threshold: \"%.64s\" is not a duration from 1us to 1s, such as 200us",
		    text);
}

// Before any thread or worker is started, since they inherit it.
static bool keep_apart(const Recording *recording, GError **err)
{
	if (!recording->own_cpus || cpus_reserve(recording->own_cpus, recording->launch.pid, err))
		return true;
	g_prefix_error(err, "--own-cpus: ");
	return false;
}

// The command may read its standard input, its own program, and any file that it is given.
static bool check_path(const char *path, const Options *options, char **command, GError **err)
{
	g_autofree char *program = *command ? g_find_program_in_path(*command) : NULL;

	return destination_check(path, options, (const char *[]){ "-", program, NULL }, err) &&
	       destination_check(path, options, (const char *const *)command, err);
}

static bool read_options(Recording *recording, int argc, char **argv, GError **err)
{
	g_autoptr(Options) options = options_new(
		"record", "[OPTION]... (-- COMMAND... | -p PID | -a)",
		"Records a command or a process with all its descendants, or the whole host, until it\n"
		"ends or you press Ctrl-C. Under sudo, the command runs as you.");
	CaptureOptions *capture = &recording->capture;
	const char *path = NULL, *seconds = NULL, *to = NULL, *threshold = NULL, *own_cpus = NULL;
	g_autoptr(GPtrArray) events = g_ptr_array_new();
	Credentials credentials = {};
	bool whole_host = false;

	options_add(options, (Option){ "output", 'o', "FILE",
				       "where to save it (default dwell-DATE-TIME.dwell)",
				       OPTION_TEXT, &path });
	options_add(options, (Option){ "pid", 'p', "PID", "record this running process",
				       OPTION_NUMBER, &capture->pid, 1, 1 << 22 });
	options_add(options, (Option){ "all", 'a', NULL, "record the whole host", OPTION_SWITCH,
				       &whole_host });
	options_add(options, (Option){ "seconds", 0, "N", "stop recording after N seconds",
				       OPTION_TEXT, &seconds });
	options_add(options, (Option){ "to", 0, "ADDRESS",
				       "also stream it to the `dwell serve --accept` at this URL",
				       OPTION_TEXT, &to });
	options_add(options,
		    (Option){ "event", 'e', "EVENT,PERIOD,TITLE",
			      "also sample every PERIOD of this perf event, as the metric TITLE",
			      OPTION_LIST, events });
	options_add(
		options,
		(Option){
			"off-cpu-threshold", 0, "TIME",
			"keep each wait this long, such as 200us; sample shorter ones (default 1/HZ)",
			OPTION_TEXT, &threshold });
	options_add(options,
		    (Option){ "own-cpus", 0, "LIST",
			      "run dwell on these CPUs, such as 0-1, and the command on the others",
			      OPTION_TEXT, &own_cpus });
	credentials_add_options(&credentials, options);
	options_add_capture(options, capture);
	char **command = options_parse(options, argc, argv, true, err);
	if (!command)
		return false;
	if (!!*command + !!capture->pid + whole_host != 1)
		return options_misused(
			options, err, "name exactly one thing to record: -- COMMAND, -p PID or -a");
	if (seconds && (!text_parse_duration(seconds, SECOND, &recording->length_ns, NULL) ||
			!recording->length_ns))
		return fail(err, ERROR_USAGE,
			    "--seconds: \"%.64s\" is not a duration such as 30, 2.5 or 5m",
			    seconds);

	recording->command = *command ? command : NULL;
	recording->path = path ? g_strdup(path) : default_path();
	capture->scope = *command ? SCOPE_COMMAND : whole_host ? SCOPE_HOST : SCOPE_PROCESS;
	recording->own_cpus = g_strdup(own_cpus);
	return check_path(recording->path, options, command, err) &&
	       read_events(capture, events, err) && read_threshold(capture, threshold, err) &&
	       find_receiver(recording, to, credentials, err);
}

// Returns its path.
static char *create_partial(const Recording *recording, const char *beside, GError **err)
{
	g_autofree char *partial = g_strconcat(beside, ".part-XXXXXX", NULL);
	auto_fd fd = g_mkstemp_full(partial, O_RDWR | O_CLOEXEC, 0600);

	if (fd < 0)
		return fail_null(err, ERROR_FAILED,
				 "cannot create %s: %s; choose another place with -o", beside,
				 g_strerror(errno));
	if (recording->caller.used_sudo && fchown(fd, recording->caller.uid, recording->caller.gid))
		say("warning: %s will belong to root: %s", beside, g_strerror(errno));
	return g_steal_pointer(&partial);
}

// A recording that is already there stays until the new one is whole.
static Store *create_file(Recording *recording, GError **err)
{
	struct stat status;

	if (!strcmp(recording->path, "-") ||
	    (!stat(recording->path, &status) && !S_ISREG(status.st_mode)))
		return fail_null(err, ERROR_USAGE, "%s is not a regular file; name one with -o",
				 recording->path);
	recording->partial = create_partial(recording, recording->path, err);
	return recording->partial ? store_open(recording->partial, STORE_RECORDING, err) : NULL;
}

// The command itself may have removed the file or its folder, as `git clean` and `make clean` do.
static bool restore_file(Recording *recording, Store *store, GError **err)
{
	g_autofree char *elsewhere = g_build_filename(g_getenv("TMPDIR") ?: "/var/tmp",
						      text_basename(recording->path), NULL);
	const char *places[] = { recording->path, elsewhere };
	g_autoptr(GError) cause = NULL;

	g_clear_pointer(&recording->partial, g_free);
	for (size_t i = 0; i < G_N_ELEMENTS(places) && !recording->partial; i++) {
		g_clear_error(&cause);
		g_autofree char *partial = create_partial(recording, places[i], &cause);
		if (partial && store_copy(store, partial, &cause))
			recording->partial = g_steal_pointer(&partial);
		else if (partial)
			unlink(partial);
	}
	return recording->partial ||
	       fail(err, ERROR_FAILED,
		    "the recording is lost: its file was removed meanwhile, and %s",
		    cause->message);
}

static bool release_command(Recording *recording, const Watch *watch, GError **err)
{
	if (watch_has_signal(watch))
		return fail(err, ERROR_FAILED, "interrupted before %s was started",
			    recording->command[0]);
	recording->start_error = launch_release(&recording->launch);
	return !recording->start_error ||
	       fail(err, ERROR_FAILED, "cannot run %s: %s; check the name%s", recording->command[0],
		    g_strerror(recording->start_error),
		    recording->caller.used_sudo ? ", and note that sudo has its own PATH" : "");
}

static bool follow(Recording *recording, const Watch *watch, GError **err)
{
	if (recording->command && !release_command(recording, watch, err))
		return false;
	if (!recording->command && recording->length_ns)
		say("recording for %s", text_duration(recording->length_ns).s);
	else if (!recording->command)
		say("recording; press Ctrl-C to stop");

	WatchEnd end = watch_wait(watch, recording->length_ns);
	if (end == WATCH_INTERRUPTED && recording->command)
		end = watch_wait(watch, EXIT_GRACE_NS);
	if (end == WATCH_EXITED)
		g_usleep(LAST_SWITCH_US);
	else if (recording->command)
		say("the recording ends here; %s goes on, and dwell will wait for it",
		    recording->command[0]);
	return true;
}

static void print_event_total(const Profile *profile, const MetricInfo *metric)
{
	uint64_t total = 0;

	array_each(const Sample, sample, profile->samples)
		total += metric_counts(metric->id, sample) ? sample->weight : 0;
	say("%s: %s; see where with --metric '%s'%s", metric->event,
	    (g_str_equal(metric->unit, UNIT_COUNT) ? text_count(total) :
						     text_duration((int64_t)total))
		    .s,
	    metric->name,
	    total || metric->period == 1 ? "" : ", after recording with a shorter period");
}

static void print_summary(const Recording *recording)
{
	g_autoptr(Query) query = query_new();
	g_autoptr(GError) error = NULL;
	g_autofree char *quoted = g_regex_match_simple("^[\\w./-]+$", recording->path, G_REGEX_RAW,
						       0) ?
					  g_strdup(recording->path) :
					  g_shell_quote(recording->path);

	query->limit = SUMMARY_PATHS;
	g_autoptr(Profile) profile = load_recording(recording->path, query, &error);
	g_autoptr(json_t) json = profile ? report_build(&report_rank, profile, query) : NULL;
	fputc('\n', stderr);
	if (json) {
		json_object_del(json, "omitted");
		output_report(stderr, &report_rank, json, NULL);
	} else {
		say("no summary: %s", error->message);
	}
	say("saved %s; see more with `dwell rank %s`, or tree, top, threads, syscalls",
	    recording->path, quoted);
	for (uint32_t i = 0; profile && i < recording->capture.event_count; i++)
		print_event_total(profile, &recording->capture.events[i].metric);
}

// What could be stored is kept even if some could not.
static bool save(Recording *recording, GError *store_error, GError **err)
{
	g_autofree char *partial = g_steal_pointer(&recording->partial);

	if (store_error)
		return fail(err, ERROR_FAILED,
			    "the recording is incomplete, and was left in %s. %s", partial,
			    store_error->message);
	if (rename(partial, recording->path))
		return fail(err, ERROR_FAILED, "cannot save as %s: %s; the recording is in %s",
			    recording->path, g_strerror(errno), partial);
	return true;
}

// store_error gets the last reason why the file lacks something.
static bool finish_file(Recording *recording, Store *store, GError **store_error, GError **err)
{
	GError *unsaved = NULL;

	if (!store_finish(store, &unsaved)) {
		g_clear_error(store_error);
		*store_error = unsaved;
	}
	return !store_has_lost_its_name(store) || restore_file(recording, store, err);
}

static bool deliver(const Recording *recording, const Watch *watch, GError **err)
{
	const char *address = recording->receiver->address;
	g_autoptr(GError) error = NULL;

	if (!send_rest(recording->receiver, recording->path, watch->signal_fd, &error))
		return fail(
			err, ERROR_FAILED,
			"%s. The recording is whole in %s; send the rest with `dwell send %s --to %s`",
			error->message, recording->path, recording->path, address);
	say("%s has all of it too", address);
	return true;
}

static bool capture_to_file(Recording *recording, const Watch *watch,
			    void (*tap)(const struct record *), GError **err)
{
	g_autoptr(Store) store = create_file(recording, err);
	g_autoptr(GError) store_error = NULL;
	if (!store || (recording->receiver && !send_check(recording->receiver, store, err)))
		return false;
	Capture *capture = capture_start(&recording->capture, &(Sink){ store, .tap = tap }, err);
	if (!capture)
		return false;

	Sender *sender = recording->receiver ? sender_start(recording->receiver, store) : NULL;
	bool followed = follow(recording, watch, err);
	capture_stop(capture, &store_error);
	g_clear_pointer(&sender, sender_stop);
	if (!followed || !finish_file(recording, store, &store_error, err))
		return false;
	g_clear_pointer(&store, store_close);
	if (!save(recording, store_error, err))
		return false;
	print_summary(recording);
	return !recording->receiver || deliver(recording, watch, err);
}

static int record_command(Recording *recording, void (*tap)(const struct record *))
{
	g_autoptr(GError) error = NULL;
	g_auto(Watch) watch = { -1, -1, 0 };

	if (checks_require(&recording->capture, &error) &&
	    launch_prepare(&recording->launch, recording->command, recording->caller, &error) &&
	    keep_apart(recording, &error) &&
	    watch_start(&watch, recording->launch.pid, true, &error)) {
		recording->capture.pid = recording->launch.pid;
		if (capture_to_file(recording, &watch, tap, &error))
			return watch_reap(&watch);
	}
	int status = exit_for(error);
	if (recording->start_error)
		return recording->start_error == ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
	if (watch.child && recording->launch.socket < 0)
		watch_reap(&watch);
	return status == EXIT_USAGE ? status : EXIT_RECORD_FAILED;
}

int record_with_tap(int argc, char **argv, void (*tap)(const struct record *record))
{
	g_auto(Recording) recording = {
		.capture = { .frequency_hz = 997,
			     .buffer_mb = MAX(capture_buffer_mb(16), 64),
			     .stack_kb = STACK_BYTES_MAX / 1024,
			     .count_syscalls = true,
			     .syscall_stacks = true,
			     .keep_argv = true },
		.caller = caller_find(),
	};
	g_autoptr(GError) error = NULL;
	g_auto(Watch) watch = { -1, -1, 0 };

	if (!read_options(&recording, argc, argv, &error))
		return exit_for(error);
	if (recording.command)
		return record_command(&recording, tap);
	return checks_require(&recording.capture, &error) && keep_apart(&recording, &error) &&
			       watch_start(&watch, (pid_t)recording.capture.pid, false, &error) &&
			       capture_to_file(&recording, &watch, tap, &error) ?
		       EXIT_SUCCESS :
		       exit_for(error);
}

int record_main(int argc, char **argv)
{
	return record_with_tap(argc, argv, NULL);
}
