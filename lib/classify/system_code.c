#include "classify/system_code.h"

#include "base/text.h"
#include "classify/library.h"

bool frame_enters_interrupt(const Dict *dict, uint32_t index)
{
	const Frame *frame = dict_frame(dict, index);

	return frame->flags & FRAME_KERNEL &&
	       text_matches_glob("asm_sysvec_* asm_common_interrupt el0t_64_irq*",
				 dict_string(dict, frame->function));
}

bool function_enters_kernel(const char *function)
{
	return text_matches_glob("entry_* *do_syscall_64* el0* do_el0_svc invoke_syscall "
				 "*exit_to_user_mode* do_notify_resume",
				 function);
}

bool function_starts_kernel_thread(const char *function)
{
	return text_matches_glob("ret_from_fork* secondary_startup* common_startup*", function);
}

bool module_is_libc(const char *path)
{
	return library_of(path) == LIBRARY_C && g_str_has_prefix(text_basename(path), "libc");
}

bool module_spawns_for_others(const char *path)
{
	Library library = library_of(path);
	return library == LIBRARY_C || library == LIBRARY_CXX;
}
