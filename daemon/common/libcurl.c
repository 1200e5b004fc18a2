// curl.h has macros of these names, which check the argument's type and then call the function.
// That argument is always one word.
#include "common/libcurl.h"

#include <stdarg.h>

#define PASS_ON(result, name, handle_type, option_type)             \
	result(name)(handle_type * handle, option_type option, ...) \
	{                                                           \
		va_list rest;                                       \
		va_start(rest, option);                             \
		void *argument = va_arg(rest, void *);              \
		va_end(rest);                                       \
		return FROM_CURL(name)(handle, option, argument);   \
	}

PASS_ON(CURLcode, curl_easy_setopt, CURL, CURLoption)
PASS_ON(CURLcode, curl_easy_getinfo, CURL, CURLINFO)
PASS_ON(CURLMcode, curl_multi_setopt, CURLM, CURLMoption)
