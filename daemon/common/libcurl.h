// libcurl, loaded on demand.
#pragma once
#include "base/on_demand.h"

#include <curl/curl.h>

#define FROM_CURL(name) LIBRARY_FUNCTION("libcurl.so.4", name)
#define curl_easy_cleanup FROM_CURL(curl_easy_cleanup)
#define curl_easy_init FROM_CURL(curl_easy_init)
#define curl_easy_perform FROM_CURL(curl_easy_perform)
#define curl_easy_strerror FROM_CURL(curl_easy_strerror)
#define curl_getdate FROM_CURL(curl_getdate)
#define curl_global_init FROM_CURL(curl_global_init)
#define curl_multi_add_handle FROM_CURL(curl_multi_add_handle)
#define curl_multi_cleanup FROM_CURL(curl_multi_cleanup)
#define curl_multi_info_read FROM_CURL(curl_multi_info_read)
#define curl_multi_init FROM_CURL(curl_multi_init)
#define curl_multi_perform FROM_CURL(curl_multi_perform)
#define curl_multi_poll FROM_CURL(curl_multi_poll)
#define curl_multi_remove_handle FROM_CURL(curl_multi_remove_handle)
#define curl_slist_append FROM_CURL(curl_slist_append)
#define curl_slist_free_all FROM_CURL(curl_slist_free_all)
#define curl_url FROM_CURL(curl_url)
#define curl_url_cleanup FROM_CURL(curl_url_cleanup)
#define curl_url_set FROM_CURL(curl_url_set)
