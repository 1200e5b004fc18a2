#include "runtime/ruby/ruby.h"

// Ruby counts as of an unknown version here.
bool ruby_find_variables(const Image *image, struct interpreter *found)
{
	return false;
}
