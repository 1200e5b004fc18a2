#include "runtime/php/php.h"

const Runtime php_runtime = {
	.language = LANGUAGE_PHP,
	.detect = php_detect,
	.unnamed_frame = "[php]",
	.describe = php_describe,
	.rule = php_rule,
	.traits = &php_traits,
	.notes = &php_notes,
};
