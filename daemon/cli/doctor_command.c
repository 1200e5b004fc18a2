// Runs the checks, and if they allow it a real capture of this process for a moment.
#include "base/fd.h"
#include "base/text.h"
#include "capture/capture.h"
#include "capture/checks.h"
#include "cli/commands.h"
#include "cli/feature_options.h"
#include "cli/options.h"
#include "cli/output.h"
#include "http/peer.h"
#include "report/report.h"

#include <errno.h>
#include <netinet/in.h>

#define TRIAL_NS (200 * MILLISECOND)
#define TRIAL_CALLS 100
#define DETAIL_COLUMN 23

static const char *const verdict_names[] = { "ok", "warning", "failed" };

static bool has_failed(const GArray *checks)
{
	array_each(const Check, check, checks)
		if (check->verdict == CHECK_FAILED)
			return true;
	return false;
}

static void work_and_sleep(void)
{
	for (int64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + TRIAL_NS;
	     clock_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (volatile int i = 0; i < 10000; i++)
			;
	g_usleep(TRIAL_NS / MICROSECOND);
	for (int i = 0; i < TRIAL_CALLS; i++)
		getppid();
}

static Profile *run_trial(const CaptureOptions *options, const char *path, CaptureStatus *status,
			  GError **err)
{
	g_autoptr(Store) store = store_open(path, STORE_RECORDING, err);
	Capture *capture = store ? capture_start(options, &(Sink){ store }, err) : NULL;
	g_autoptr(Query) query = query_new();
	g_autofree char *tid = g_strdup_printf("%d", getpid());
	Span all;

	if (!capture)
		return NULL;
	work_and_sleep();
	*status = capture_status(capture);
	return capture_stop(capture, err) && store_span(store, &all, err) &&
			       selector_add(query->selector, LABEL_TID, tid, false, err) ?
		       store_load(store, all, query, err) :
		       NULL;
}

static void judge_samples(GArray *checks, const Profile *profile, const char *name, SampleKind kind,
			  const char *how)
{
	uint64_t count = 0, complete = 0;

	array_each(const Sample, sample, profile->samples) {
		count += sample->kind == kind;
		complete += sample->kind == kind && !(sample->flags & SAMPLE_INCOMPLETE);
	}
	if (complete)
		checks_add(checks, name, CHECK_OK, "%s; %s of %s trial stacks complete", how,
			   text_count(complete).s, text_count(count).s);
	else
		checks_add(
			checks, name, CHECK_FAILED,
			"a trial gave %s; check that /proc is this pid namespace's, and that no security module keeps dwell from reading it or from starting its workers",
			count ? "no complete stack" : "no samples");
}

static void judge_syscalls(GArray *checks, const Profile *profile)
{
	uint64_t count = 0;

	array_each(const Calls, calls, profile->calls)
		if (g_str_equal(dict_string(profile->dict, calls->name), "getppid"))
			count += calls->counts.count;
	if (count == TRIAL_CALLS)
		checks_add(checks, "syscalls", CHECK_OK, "counted %d of %d trial calls",
			   TRIAL_CALLS, TRIAL_CALLS);
	else
		checks_add(checks, "syscalls", CHECK_WARNING,
			   "counted %s of %d trial calls; exact counts need CONFIG_FTRACE_SYSCALLS",
			   text_count(count).s, TRIAL_CALLS);
}

static void check_capture(GArray *checks, const CaptureOptions *options)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *path = NULL;
	CaptureStatus status = {};
	auto_fd fd = g_file_open_tmp("dwell-doctor-XXXXXX", &path, &error);
	g_autoptr(Profile) profile = fd < 0 ? NULL : run_trial(options, path, &status, &error);

	if (path)
		unlink(path);
	if (!profile)
		return checks_add(checks, "capture", CHECK_FAILED, "%s", error->message);
	g_autofree char *hook = g_strdup_printf("taken at resume with %s",
						resume_hook_names[status.resume_hook]);
	judge_samples(checks, profile, "on-CPU", SAMPLE_CPU, "sampled by the CPU clock");
	judge_samples(checks, profile, "off-CPU", SAMPLE_BLOCKED, hook);
	judge_syscalls(checks, profile);
}

// Connects to itself, as a client would to the daemon.
static void check_loopback(GArray *checks)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	auto_fd listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	auto_fd client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	bool connected =
		!bind(listener, (void *)&address, sizeof(address)) && !listen(listener, 1) &&
		!getsockname(listener, (void *)&address, &(socklen_t){ sizeof(address) }) &&
		!connect(client, (void *)&address, sizeof(address));
	auto_fd server = connected ? accept4(listener, NULL, NULL, SOCK_CLOEXEC) : -1;

	if (server < 0)
		checks_add(checks, "access", CHECK_WARNING,
			   "loopback does not work (%s); bring it up, or use the Unix socket",
			   g_strerror(errno));
	else if (!peer_identify(server, &(LocalClient){}))
		checks_add(
			checks, "access", CHECK_WARNING,
			"clients on loopback cannot be told apart and will be refused; mount /proc, or use the Unix socket");
	else
		checks_add(checks, "access", CHECK_OK,
			   "root and the group " FULL_ACCESS_GROUP
			   " see all; others their own processes");
}

static json_t *checks_json(const GArray *checks)
{
	json_t *list = json_array();

	array_each(const Check, check, checks) {
		g_autofree char *text = g_utf8_make_valid(check->text, -1);
		json_array_append_new(list,
				      json_pack("{ss ss ss}", "name", check->name, "status",
						verdict_names[check->verdict], "detail", text));
	}
	return json_pack("{sb so}", "ok", !has_failed(checks), "checks", list);
}

static void print_checks(const GArray *checks)
{
	g_autoptr(GString) text = g_string_new(NULL);
	Page page = output_page(stdout, text);

	array_each(const Check, check, checks) {
		page_printf(&page, check->verdict == CHECK_OK ? STYLE_PLAIN : STYLE_WARNING,
			    "%-9s%s", verdict_names[check->verdict], check->name);
		page_pad(&page, DETAIL_COLUMN);
		page_wrap(&page, STYLE_PLAIN, check->text, DETAIL_COLUMN);
	}
	printf("%s\ndwell %s here.\n", text->str, has_failed(checks) ? "cannot capture" : "works");
}

int doctor_main(int argc, char **argv)
{
	g_autoptr(Options) options = options_new(
		"doctor", "[OPTION]...",
		"Checks what works on this host, with a short trial capture of itself.");
	g_autoptr(GError) error = NULL;
	CaptureOptions capture = { SCOPE_PROCESS,
				   getpid(),
				   .frequency_hz = 99,
				   .buffer_mb = 8,
				   .stack_kb = STACK_BYTES_MAX / 1024,
				   .count_syscalls = true };
	bool as_json = false;

	options_add(options, (Option){ "json", 0, NULL, "print JSON", OPTION_SWITCH, &as_json });
	options_add_capture(options, &capture);
	char **operands = options_parse(options, argc, argv, false, &error);
	if (!operands || (*operands && !options_misused(options, &error,
							"doctor takes no \"%.64s\"", *operands)))
		return exit_for(error);

	g_autoptr(GArray) checks = checks_run(&(CaptureOptions){
		SCOPE_HOST, .allow_unsafe_kernel = capture.allow_unsafe_kernel });
	if (!has_failed(checks))
		check_capture(checks, &capture);
	check_loopback(checks);
	g_autoptr(json_t) json = checks_json(checks);
	if (!as_json)
		print_checks(checks);
	else if (!output_json(json, &error))
		return exit_for(error);
	return has_failed(checks) ? EXIT_FAILURE : EXIT_SUCCESS;
}
