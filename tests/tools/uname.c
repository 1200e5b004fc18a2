// Preloaded, it makes uname() report the release and version given in the environment.
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

int uname(struct utsname *names)
{
	int result = (int)syscall(SYS_uname, names);

	snprintf(names->release, sizeof(names->release), "%s", getenv("FAKE_RELEASE"));
	snprintf(names->version, sizeof(names->version), "%s", getenv("FAKE_VERSION"));
	return result;
}
