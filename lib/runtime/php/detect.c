#include "runtime/exports.h"
#include "runtime/php/php.h"
#include "runtimes/dispatch.h"

// From each version's headers. A version goes by the number of its modules' interface.
static const struct {
	const char *build;
	uint32_t current_frame; // in executor_globals
	struct php_layout layout;
} versions[] = {
	{ "API20210902,NTS", 488, { 68, 72, 144, 152 } },  // 8.1
	{ "API20220829,NTS", 488, { 80, 88, 152, 160 } },  // 8.2
	{ "API20230831,NTS", 488, { 76, 88, 144, 152 } },  // 8.3
	{ "API20240924,NTS", 488, { 96, 104, 168, 176 } }, // 8.4
	{ "API20250925,NTS", 512, { 96, 104, 168, 176 } }, // 8.5
};

bool php_detect(const Image *image, struct interpreter *found)
{
	GElf_Sym loop = symbols_find(image, ".dynsym", "execute_ex");

	if (!loop.st_value || !export_address(image, "zend_execute"))
		return false;
	uint64_t globals = export_address(image, "executor_globals");
	for (size_t i = 0; globals && i < G_N_ELEMENTS(versions); i++) {
		if (!bytes_after_text(constants_of(image), versions[i].build).size)
			continue;
		*PHP_LAYOUT(found) = versions[i].layout;
		found->walker = WALKER_PHP;
		found->root = globals + versions[i].current_frame;
		found->loop_offset = (int32_t)(loop.st_value - found->root);
		found->loop_bytes = loop.st_size;
	}
	return true;
}
