// libmicrohttpd, loaded on demand.
#pragma once
#include "base/on_demand.h"

#include <microhttpd.h>

#define FROM_MHD(name) LIBRARY_FUNCTION("libmicrohttpd.so.12", name)
#define MHD_add_response_header FROM_MHD(MHD_add_response_header)
#define MHD_create_response_from_buffer_with_free_callback \
	FROM_MHD(MHD_create_response_from_buffer_with_free_callback)
#define MHD_destroy_response FROM_MHD(MHD_destroy_response)
#define MHD_get_connection_info FROM_MHD(MHD_get_connection_info)
#define MHD_get_connection_values FROM_MHD(MHD_get_connection_values)
#define MHD_lookup_connection_value FROM_MHD(MHD_lookup_connection_value)
#define MHD_queue_response FROM_MHD(MHD_queue_response)
#define MHD_set_connection_option FROM_MHD(MHD_set_connection_option)
#define MHD_start_daemon FROM_MHD(MHD_start_daemon)
#define MHD_stop_daemon FROM_MHD(MHD_stop_daemon)
