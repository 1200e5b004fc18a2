#include "capture/kernel_traits.h"

#include <bpf/btf.h>
#include <glib.h>

typedef struct btf Btf;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Btf, btf__free)

// Within each CPU's area; -1 if there is no such variable.
static int64_t variable_offset(const Btf *btf, const char *name)
{
	int id = btf__find_by_name_kind(btf, ".data..percpu", BTF_KIND_DATASEC);
	const struct btf_type *section = id > 0 ? btf__type_by_id(btf, id) : NULL;

	for (int i = 0; section && i < btf_vlen(section); i++) {
		const struct btf_var_secinfo *place = btf_var_secinfos(section) + i;
		if (g_str_equal(btf__name_by_offset(btf,
						    btf__type_by_id(btf, place->type)->name_off),
				name))
			return place->offset;
	}
	return -1;
}

// From 6.2 to 6.14 the count is a member of pcpu_hot, in a union's nameless struct.
static int64_t member_offset(const Btf *btf, int type_id, const char *name)
{
	const struct btf_type *type = type_id > 0 ? btf__type_by_id(btf, type_id) : NULL;

	for (int i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = btf_members(type) + i;
		int64_t within = !member->name_off ? member_offset(btf, (int)member->type, name) :
				 g_str_equal(btf__name_by_offset(btf, member->name_off), name) ? 0 :
												 -1;
		if (within >= 0)
			return btf_member_bit_offset(type, i) / 8 + within;
	}
	return -1;
}

static int64_t preempt_count_offset(const Btf *btf)
{
	int64_t queue = variable_offset(btf, "runqueues"), hot = variable_offset(btf, "pcpu_hot");
	int64_t member = member_offset(
		btf, btf__find_by_name_kind(btf, "pcpu_hot", BTF_KIND_STRUCT), "preempt_count");
	int64_t count = hot >= 0 && member >= 0 ? hot + member :
						  variable_offset(btf, "__preempt_count");

	return queue >= 0 && count >= 0 ? count - queue : 0;
}

static bool has_function(const Btf *btf, const char *name)
{
	return btf__find_by_name_kind(btf, name, BTF_KIND_FUNC) > 0;
}

static void *read_traits(void *traits)
{
	g_autoptr(Btf) btf = btf__parse_raw(BTF_PATH);

	if (btf)
		*(KernelTraits *)traits = (KernelTraits){
			.has_btf = true,
			.has_needed_helpers = has_function(btf, "bpf_ringbuf_reserve_dynptr") &&
					      has_function(btf, "bpf_loop"),
			.has_hardened_usercopy = has_function(btf, "__check_object_size"),
			.has_exit_tracepoint = btf__find_by_name_kind(btf,
								      "btf_trace_sched_exit_tp",
								      BTF_KIND_TYPEDEF) > 0,
			.can_cast = has_function(btf, "bpf_rdonly_cast"),
			.preempt_count_offset = preempt_count_offset(btf),
		};
	return traits;
}

const KernelTraits *kernel_traits(void)
{
	static GOnce once = G_ONCE_INIT;
	static KernelTraits traits;

	return g_once(&once, read_traits, &traits);
}
