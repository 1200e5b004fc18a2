// Which program each worker runs, by the role that worker_new() was given.
#pragma once

// Every program that starts workers calls this first: if argv is a worker's, it never returns.
void run_if_worker(int argc, char **argv);
