#include "runtime/exports.h"
#include "runtime/ruby/ruby.h"
#include "runtimes/dispatch.h"

bool ruby_detect(const Image *image, struct interpreter *found)
{
	uint64_t numbers = export_address(image, "ruby_api_version");
	struct ruby_layout *layout = RUBY_LAYOUT(found);

	if (!numbers || !export_address(image, "ruby_init"))
		return false;
	layout->version = 100 * image_u32(image, numbers) + image_u32(image, numbers + 4);
	layout->frame_bytes = layout->version < 303 ? 64 : 56;
	if (((layout->version >= 301 && layout->version <= 304) || layout->version == 400) &&
	    ruby_find_variables(image, found))
		found->walker = WALKER_RUBY;
	return true;
}
