#include "runtime/ruby/ruby.h"

const Runtime ruby_runtime = {
	.language = LANGUAGE_RUBY,
	.detect = ruby_detect,
	.unnamed_frame = "[ruby]",
	.describe = ruby_describe,
	.rule = ruby_rule,
	.traits = &ruby_traits,
	.notes = &ruby_notes,
};
