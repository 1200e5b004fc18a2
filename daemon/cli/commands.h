// Each takes the arguments from its own name on, and returns the exit status.
#pragma once
#include "report/report.h"

enum { EXIT_USAGE = 2, EXIT_REGRESSION = 3, EXIT_RECORD_FAILED = 125 };

int serve_main(int argc, char **argv);
int view_main(int argc, char **argv);
int lsp_main(int argc, char **argv);
int send_main(int argc, char **argv);
int token_main(int argc, char **argv);
int record_main(int argc, char **argv);
int export_main(int argc, char **argv);
int zoom_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int report_main(const Report *report, int argc, char **argv);

// Prints the error, and returns the exit status for it.
int exit_for(const GError *error);
