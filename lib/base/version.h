// The one place for the version; the packages read it from here.
#pragma once

#define DWELL_VERSION "0.1.0"
