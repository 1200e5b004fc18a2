#include "base/error.h"

GQuark dwell_error_quark(void)
{
	return g_quark_from_static_string("dwell");
}

ErrorCode error_code(const GError *error)
{
	return error->domain == DWELL_ERROR ? (ErrorCode)error->code : ERROR_FAILED;
}
