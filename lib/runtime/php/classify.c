// PHP's library, and where it waits.
#include "runtime/php/php.h"

#include <string.h>

static bool is_internal(const FrameName *name)
{
	return !strcmp(name->file, PHP_INTERNAL_FILE);
}

// Composer's, and Debian's.
static bool is_dependency(const FrameName *name)
{
	return g_str_has_suffix(name->file, ".php") &&
	       (strstr(name->file, "/vendor/") || g_str_has_prefix(name->file, "/usr/share/php/"));
}

static const WaitSign waits[] = {
	{ WAIT_NETWORK, "curl_exec PDO* mysqli* pg_* Redis::* fsockopen stream_socket_client",
	  PHP_INTERNAL_FILE },
	{},
};

const LanguageTraits php_traits = {
	.language = LANGUAGE_PHP,
	.endings = ".php",
	.libraries = "libphp libphp?.?",
	.programs = "php php?.? php-fpm php-fpm?.? php-cgi php-cgi?.?",
	.library_is_interpreter = true,
	.runtime_name = "the PHP interpreter",
	.is_surely_library = is_internal,
	.is_dependency = is_dependency,
	.waits = waits,
};

const RuntimeNotes php_notes = {
	.unknown_version =
		"A PHP of an unknown version shows only native frames; dwell knows PHP 8.1 to 8.5, built without threads.",
	.too_deep =
		"has PHP stacks deeper than 500 frames; their inner frames are under " MARKER_TRUNCATED
		".",
	.partial =
		"lacks PHP frames, or shows them as [php]. The usual causes are a program that had only just started, and code that was freed at once.",
};
