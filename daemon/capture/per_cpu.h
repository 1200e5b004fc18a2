// Where the kernel keeps its variables for each CPU, by its type information alone.
#pragma once
#include <bpf/btf.h>
#include <glib.h>
#include <stdint.h>

typedef struct btf Btf;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Btf, btf__free)

// For settings.preempt_count_offset.
int64_t preempt_count_offset(const Btf *btf);
