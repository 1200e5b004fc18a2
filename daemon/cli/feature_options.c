#include "cli/feature_options.h"

#define DEFAULT_PUSH_SERVICES 100
#define DEFAULT_MODEL_SECONDS 60

void options_add_capture(Options *options, CaptureOptions *capture)
{
	const Option all[] = {
		{ "frequency", 'F', "HZ", "on-CPU samples a second on each CPU", OPTION_NUMBER,
		  &capture->frequency_hz, 1, 10000 },
		{ "budget", 0, "N",
		  "stacks of waits a second for each CPU (default 100; from 50 Hz on, 4 x HZ)",
		  OPTION_NUMBER, &capture->budget, 1, 100000 },
		{ "buffer-mb", 0, "MB", "size of the kernel's buffers for events", OPTION_NUMBER,
		  &capture->buffer_mb, 1, MAX_BUFFER_MB },
		{ "stack-kb", 0, "KB", "the most that is copied of one stack", OPTION_NUMBER,
		  &capture->stack_kb, 1, STACK_BYTES_MAX / 1024 },
		{ "syscall-entries", 0, "N",
		  "pairs of thread and syscall that can be counted in a second", OPTION_NUMBER,
		  &capture->syscall_entries, 16, 1 << 20 },
		{ "resume-hook", 0, "HOOK", "auto, sched_exit_tp, fexit or kprobe", OPTION_CHOICE,
		  &capture->resume_hook, .choices = resume_hook_names },
		{ "debuginfod", 0, URL_VALUE, "fetch missing debug files from this server",
		  OPTION_TEXT, &capture->debuginfod },
		{ "sample-isolated", 0, NULL,
		  "interrupt isolated and nohz_full CPUs for samples too", OPTION_SWITCH,
		  &capture->samples_isolated },
		{ "allow-unsafe-kernel", 0, NULL,
		  "run even on a kernel version that is known to freeze", OPTION_SWITCH,
		  &capture->allow_unsafe_kernel },
	};

	OPTIONS_ADD_ALL(options, all);
}

void options_add_push(Options *options, PushSettings *push)
{
	const Option all[] = {
		{ "push-tenant", 0, "ID", "its tenant, sent as X-Scope-OrgID", OPTION_TEXT,
		  &push->tenant },
		{ "push-auth-file", 0, "FILE",
		  "holds `Bearer TOKEN` or `Basic USER:PASSWORD` for it", OPTION_TEXT,
		  &push->auth_file },
		{ "push-ca-file", 0, "FILE", "certificates to trust for it, not the system's",
		  OPTION_TEXT, &push->ca_file },
		{ "push-metrics", 0, "LIST", "what to push (default " DEFAULT_PUSH_METRICS ")",
		  OPTION_TEXT, &push->metrics },
		{ "push-labels", 0, "LIST", "more labels for it, such as region=eu,role=db",
		  OPTION_TEXT, &push->labels },
		{ "push-services", 0, "N", "services pushed under their own name", OPTION_NUMBER,
		  &push->services, 1, 5000 },
	};

	push->services = DEFAULT_PUSH_SERVICES;
	for (int i = 0; i < PUSH_TARGETS; i++)
		options_add(options,
			    (Option){ push_targets[i]->option, 0, "BASE", push_targets[i]->help,
				      OPTION_TEXT, &push->urls[i] });
	OPTIONS_ADD_ALL(options, all);
}

void options_add_model(Options *options, ModelSettings *model)
{
	const Option all[] = {
		{ "model-url", 0, "URL", "send functions' text to this OpenAI-compatible endpoint",
		  OPTION_TEXT, &model->url },
		{ "model", 0, "NAME", "the model to ask there, if it has several", OPTION_TEXT,
		  &model->name },
		{ "model-key-file", 0, "FILE", "holds its API key, if it needs one", OPTION_TEXT,
		  &model->key_path },
		{ "model-seconds", 0, "N", "how long it may take over one path", OPTION_NUMBER,
		  &model->seconds, 1, 3600 },
	};

	model->seconds = DEFAULT_MODEL_SECONDS;
	OPTIONS_ADD_ALL(options, all);
}
