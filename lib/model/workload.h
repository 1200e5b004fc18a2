// What a Kubernetes pod belongs to. The node keeps no record of that, but controllers name their
// pods in set ways.
#pragma once
#include <stdbool.h>

// The name of its Deployment, CronJob, DaemonSet, Job or StatefulSet; otherwise its own. Caller
// frees. is_deployment may be NULL.
char *pod_workload(const char *pod, bool *is_deployment);
