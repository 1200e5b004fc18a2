#include "cli/commands.h"
#include "common/log.h"
#include "workers/roles.h"

#include <stdio.h>
#include <string.h>

static const struct command {
	const char *name, *summary;
	int (*run)(int argc, char **argv);
} commands[] = {
	{ "serve", "run the daemon: capture the whole host and serve it over HTTP", serve_main },
	{ "record", "record a command, a process or the host to a file", record_main },
	{ "zoom", "time one function of a running process, and the calls in it", zoom_main },
	{ "doctor", "check what works on this host", doctor_main },
	{ "export", "write a profile for other tools, or as one web page", export_main },
	{ "view", "show recordings in a browser, or serve them to pprof and Grafana", view_main },
	{ "lsp", "show costs beside the code in an editor", lsp_main },
	{ "send", "send a recording to another dwell", send_main },
	{ "token", "print a token for reading the daemon through a proxy or a tunnel", token_main },
};

static void print_usage(FILE *out)
{
	fputs("dwell shows where every thread's time goes: running, waiting for a CPU, or blocked.\n\n"
	      "Usage: dwell COMMAND [OPTION]...\n\n",
	      out);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		fprintf(out, "  %-11s%s\n", commands[i].name, commands[i].summary);
	fputs("\nReports, from the daemon or from a recording:\n", out);
	for (const Report *const *report = reports; *report; report++)
		fprintf(out, "  %-11s%s\n", (*report)->name, (*report)->summary);
	fputs("\nStart with `sudo dwell record -- PROGRAM`. `dwell COMMAND --help` lists the options.\n",
	      out);
}

static int run(int argc, char **argv)
{
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		if (!strcmp(argv[0], commands[i].name))
			return commands[i].run(argc, argv);
	if (report_find(argv[0]))
		return report_main(report_find(argv[0]), argc, argv);
	say("there is no command \"%.64s\"; `dwell --help` lists them", argv[0]);
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	run_if_worker(argc, argv);
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "help") && argc > 2)
		return run(2, (char *[]){ argv[2], "--help", NULL });
	if (!strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))
		print_usage(stdout);
	else if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "version"))
		puts("dwell " DWELL_VERSION);
	else
		return run(argc - 1, argv + 1);
	return EXIT_SUCCESS;
}
