#pragma once
#include "http/service.h"

#include <jansson.h>

// The answer of /api/v1/status.
json_t *status_json(Service *service, const Peer *peer);
