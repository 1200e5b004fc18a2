// From a waiting thread's descriptors to the file, pipe or socket that it waits for.
#include "waited.h"
#include "kernel_files.h"
#include "kernel_read.h"

// Of a larger table, each wait looks at another part.
#define MAX_SLOTS 512
#define MAX_PATH_STEPS 32
#define MAX_COMPONENT_BYTES 128

static __always_inline __u64 file_at(const struct search *search, __u64 slot)
{
	return slot < search->slots ? kernel_number((void *)(search->table + 8 * slot), 8) : 0;
}

static __always_inline __u32 type_of(__u64 file)
{
	return KERNEL_READ((struct file *)file, f_inode, i_mode) & S_IFMT;
}

// The kernel's helper for paths is not allowed in these hooks.
static long path_step(__u32 step, struct search **context)
{
	struct search *search = *context;
	struct dentry *dentry = (void *)search->dentry;
	struct mount *mount = (void *)search->mount;
	__u64 used = search->name_bytes, parent = (__u64)BPF_CORE_READ(dentry, d_parent);
	bool is_top = dentry == BPF_CORE_READ(mount, mnt.mnt_root);

	if (search->dentry == search->root ||
	    (is_top ? BPF_CORE_READ(mount, mnt_parent) == mount : parent == search->dentry)) {
		search->found.flags &= ~WAITED_NAME_CUT;
		return 1;
	}
	if (is_top) {
		search->dentry = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
		search->mount = (__u64)BPF_CORE_READ(mount, mnt_parent);
		return 0;
	}
	if (used >= WAITED_NAME_BYTES)
		return 1;
	long bytes = bpf_probe_read_kernel_str(search->found.name + used, MAX_COMPONENT_BYTES,
					       BPF_CORE_READ(dentry, d_name.name));
	search->name_bytes += bytes;
	search->dentry = parent;
	return bytes <= 0 || search->name_bytes > WAITED_NAME_BYTES;
}

static __always_inline void read_path(struct search *search, struct file *file)
{
	struct task_struct *task = (void *)search->task;

	search->found.flags |= WAITED_NAME_CUT;
	search->dentry = (__u64)BPF_CORE_READ(file, f_path.dentry);
	search->mount = (__u64)BPF_CORE_READ(file, f_path.mnt) -
			bpf_core_field_offset(((struct mount *)0)->mnt);
	search->root = (__u64)BPF_CORE_READ(task, fs, root.dentry);
	bpf_loop(MAX_PATH_STEPS, path_step, &search, 0);
}

__noinline int look_at_file(struct search *search, __u64 address)
{
	struct file *file = (void *)address;
	__u32 type = type_of(address);

	if (!search)
		return 0;
	search->found.id = BPF_CORE_READ(file, f_inode, i_ino);
	search->found.device = BPF_CORE_READ(file, f_inode, i_sb, s_dev);
	read_path(search, file);
	// The kernel's own files have no type, or from Linux 6.16 on no name in any folder.
	search->found.target = type == S_IFIFO	  ? TARGET_PIPE :
			       type == S_IFCHR	  ? TARGET_DEVICE :
			       search->name_bytes ? TARGET_FILE :
						    TARGET_EVENTS;
	return 0;
}

static long slot_step(__u32 step, struct search **context)
{
	struct search *search = *context;
	__u64 file = file_at(search, (search->first_slot + step) & (search->slots - 1));

	if (!file || file == search->direct || type_of(file) != S_IFSOCK)
		return 0;
	look_at_socket(search, file);
	return !--search->sockets_left;
}

// A table's size is a power of two.
static __always_inline int look_at_table(struct search *search, __u32 first_slot)
{
	search->first_slot = first_slot;
	search->sockets_left = MAX_SOCKETS;
	bpf_loop(search->slots < MAX_SLOTS ? search->slots : MAX_SLOTS, slot_step, &search, 0);
	return 0;
}

static __always_inline void begin_search(struct search *search, __u64 start_ns,
					 struct task_struct *task)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);

	// A read that fails zeroes its buffer, in fewer instructions than the verifier would check.
	bpf_probe_read_kernel(search, sizeof(*search), NULL);
	search->task = (__u64)task;
	search->table = (__u64)BPF_CORE_READ(table, fd);
	search->slots = BPF_CORE_READ(table, max_fds);
	search->start_ns = start_ns;
	search->now_ns = bpf_ktime_get_ns();
	search->now_ticks = bpf_jiffies64();
	// TCP copies what a thread sends into a page that the thread keeps.
	search->found.flags = (BPF_CORE_READ(task, task_frag.page) ? WAITED_HAS_SENT : 0) |
			      (BPF_CORE_READ(task, signal, live.counter) == 1 ? WAITED_ONLY_THREAD :
										0);
}

__noinline int look_at_argument(struct search *search, __u32 kind, __u64 descriptor)
{
	__u64 file = search && kind ? file_at(search, (__u32)descriptor) : 0;

	if (!file)
		return 0;
	if (kind == FIRST_EPOLL) {
		search->epoll = (__u64)BPF_CORE_READ((struct file *)file, private_data);
		search->found.flags |= WAITED_IN_EPOLL;
		return 0;
	}
	search->direct = file;
	return type_of(file) == S_IFSOCK ? look_at_socket(search, file) :
					   look_at_file(search, file);
}

__noinline int find_waited(struct search *search, const struct event *e, __u64 task,
			   __u64 first_argument)
{
	if (!search || !e)
		return 0;
	begin_search(search, e->wait.start_ns, (void *)task);
	if (e->flags & EVENT_THROTTLED)
		read_quota(&search->found.quota, task);
	if (e->flags & EVENT_KERNEL_THREAD || e->wait.wake_ns == e->wait.start_ns)
		return 0;

	__u64 number = (__u32)e->syscall;
	opaque(number);
	if (number < SYSCALL_NUMBERS && !(e->flags & EVENT_COMPAT))
		look_at_argument(search, settings.first_arguments[number], first_argument);
	return e->flags & EVENT_UNINTERRUPTIBLE ? read_memory_limit(&search->found.memory, task) :
						  look_at_table(search, bpf_get_prandom_u32());
}

__noinline int find_described(struct search *search, __u64 task, __s32 descriptor)
{
	if (!search)
		return 0;
	begin_search(search, bpf_ktime_get_ns(), (void *)task);
	return descriptor < 0 ? look_at_table(search, ~descriptor) :
				look_at_argument(search, FIRST_DESCRIPTOR, descriptor);
}
