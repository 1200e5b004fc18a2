# make          builds build/dwell, and installs nothing
# make run      installs what is missing, builds, and runs the daemon on this machine's kernel
# make demo     the same in a QEMU guest, with a few slow programs
# make check    installs what is missing, and runs the linters and every test
# make format   formats the C sources

BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(shell scripts/find-bpftool || echo bpftool)
CFLAGS ?= -O2 -g
MAKEFLAGS += --no-builtin-rules --no-print-directory
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

# For another processor, set CC, and PKG_CONFIG_LIBDIR to its libraries.
ARCH := $(if $(filter aarch64%,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)),arm64,x86_64)
HOST_TRIPLE = $(shell cc -dumpmachine)

# Expanded late, so that `make run` can install the packages first.
LIB_PACKAGES = glib-2.0 libelf libdw libprotobuf-c sqlite3 libzstd zlib liblzma jansson libseccomp
DAEMON_PACKAGES = libbpf libsystemd
ON_DEMAND_PACKAGES = capstone libcurl libdebuginfod libmicrohttpd
pkg = $(shell pkg-config --silence-errors $(1) $(LIB_PACKAGES) $(2))
# RHEL 9 has the oldest one. Use of anything newer is a warning.
GLIB = $(foreach bound,MIN_REQUIRED MAX_ALLOWED,-DGLIB_VERSION_$(bound)=GLIB_VERSION_2_68)
INCLUDES = -D_GNU_SOURCE $(GLIB) -iquote lib -iquote bpf -isystem $(GEN) \
	$(patsubst -I%,-isystem %,$(call pkg,--cflags,$(DAEMON_PACKAGES) $(ON_DEMAND_PACKAGES)))
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
	-Wno-format-nonliteral -Wno-unused-parameter -Wno-missing-field-initializers $(WERROR)
HARDENING = -fstack-protector-strong -fstack-clash-protection -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
COMPILE = $(CC) -std=gnu11 -fsigned-char $(WARNINGS) $(INCLUDES) $(CPPFLAGS) -MMD -MP
LIB_LIBS = $(call pkg,--libs) -liberty -lm -pthread
DAEMON_LIBS = $(call pkg,--libs,$(DAEMON_PACKAGES)) $(LIB_LIBS)
BPF_FLAGS = -iquote bpf -target bpf -mcpu=v3 -D__TARGET_ARCH_$(ARCH:_64=) -O2 -g -Wall -Wno-unused-function $(WERROR) \
	-fdebug-prefix-map=$(CURDIR)=. -idirafter /usr/include/$(HOST_TRIPLE)

GEN = $(BUILD)/gen
PROTO_SOURCES = $(patsubst proto/%.proto,$(GEN)/%.pb-c.c,$(wildcard proto/*.proto))
OTHER_ARCH = $(filter-out $(ARCH),arm64 x86_64)
LIB_SOURCES = $(filter-out lib/arch/$(OTHER_ARCH)/% %_$(OTHER_ARCH).c,$(wildcard lib/*/*.c lib/*/*/*.c))
DAEMON_SOURCES = $(wildcard daemon/*.c daemon/*/*.c)
GENERATED = $(PROTO_SOURCES) $(GEN)/syscalls_64.inc $(GEN)/syscalls_32.inc $(GEN)/idle_rules.inc \
	$(GEN)/dwell.skel.h $(GEN)/zoom.skel.h $(GEN)/web_files.inc
objects = $(patsubst %.c,$(BUILD)/$(1)/%.o,$(2))

.PHONY: all run demo check format clean
.DELETE_ON_ERROR:
.SECONDARY:

all:
	@scripts/packages check build
	@$(MAKE) -s $(JOBS) $(BUILD)/dwell

run:
	@scripts/packages install build
	@$(MAKE) -s $(JOBS) $(BUILD)/dwell
	$(if $(filter 0,$(shell id -u)),,sudo) $(BUILD)/dwell serve $(ARGS)

clean:
	rm -rf $(BUILD)

$(BUILD)/dwell: $(call objects,obj,$(DAEMON_SOURCES) $(LIB_SOURCES) $(PROTO_SOURCES))
	@echo "  LINK  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed,-z,relro,-z,now -o $@ $^ $(DAEMON_LIBS)

$(BUILD)/obj/daemon/%.o: INCLUDES += -iquote daemon
$(BUILD)/obj/%.o: %.c | $(GENERATED)
	@echo "  CC    $<"
	@mkdir -p $(@D)
	@$(COMPILE) $(HARDENING) -fno-plt $(CFLAGS) -c -o $@ $<

# The compiler leaves system headers out of its dependency lists, and the generated ones count
# as such.
$(foreach kind,obj asan tsan fuzz,$(call objects,$(kind),$(wildcard daemon/capture/*.c))): $(GEN)/dwell.skel.h
$(foreach kind,obj asan tsan fuzz,$(call objects,$(kind),daemon/zoom/probes.c)): $(GEN)/zoom.skel.h
$(foreach kind,obj asan tsan fuzz,$(call objects,$(kind),lib/classify/idle.c)): $(GEN)/idle_rules.inc
$(foreach kind,obj asan tsan fuzz,$(call objects,$(kind),lib/report/web/web_files.c)): $(GEN)/web_files.inc
PROTO_USERS := $(shell grep -l 'pb-c\.h"' lib/*/*.[ch] lib/*/*/*.[ch] daemon/*/*.[ch])
$(foreach kind,obj asan tsan fuzz,$(call objects,$(kind),$(wildcard $(addsuffix *.c,$(sort $(dir $(PROTO_USERS))))))): $(PROTO_SOURCES)

# Each object is compiled as one unit: before libbpf 1.5, files that call the same function of the
# kernel cannot be linked. Linking the one drops its DWARF. A zoom loads its own, and only while it runs.
$(BUILD)/bpf/dwell.o: $(filter-out bpf/zoom.bpf.c,$(wildcard bpf/*.bpf.c))
$(BUILD)/bpf/zoom.o: bpf/zoom.bpf.c
$(BUILD)/bpf/dwell.o $(BUILD)/bpf/zoom.o: $(wildcard bpf/*.h bpf/*/*.h)
	@echo "  BPF   $(@F)"
	@mkdir -p $(@D)
	@printf '#include "%s"\n' $(sort $(notdir $(filter %.c,$^))) >$(@:.o=.c)
	@$(CLANG) $(BPF_FLAGS) -c -o $(@:.o=.bpf.o) $(@:.o=.c)
	@$(BPFTOOL) gen object $@ $(@:.o=.bpf.o)

$(GEN)/%.skel.h: $(BUILD)/bpf/%.o
	@mkdir -p $(@D)
	@$(BPFTOOL) gen skeleton $< name $*_bpf >$@

$(GEN)/%.pb-c.c: proto/%.proto
	@mkdir -p $(@D)
	@protoc-c --proto_path=proto --c_out=$(GEN) $<

# Some numbers are given by way of other macros. arm64's headers lack the 32-bit table.
syscall_header = $(if $(filter x86_64,$(ARCH)),asm/unistd_$*.h,$(if $(filter 64,$*),asm/unistd.h,stddef.h))
$(GEN)/syscalls_%.inc:
	@mkdir -p $(@D)
	@{ echo '[511] = 0,'; $(CC) -E -dM -include $(syscall_header) - </dev/null | \
		sed -n '/__NR_syscalls\|__NR_arch_specific/d; s/^#define __NR_\([a-z0-9_]*\) .*/[__NR_\1] = "\1",/p'; } | \
		$(CC) -E -P -imacros $(syscall_header) - | grep '^\[' | sort >$@

$(GEN)/idle_rules.inc: lib/classify/idle.rules
	@mkdir -p $(@D)
	@sed 's/.*/"&\\n"/' $< >$@

# The folder is a prerequisite so that removing a file counts as a change.
WEB_FILES = $(sort $(wildcard $(addprefix daemon/web/*.,html css js svg)))
$(GEN)/web_files.inc: $(WEB_FILES) daemon/web
	@mkdir -p $(@D)
	@for file in $(WEB_FILES); do echo "{ \"$${file##*/}\", \"\""; \
		od -An -v -tx1 -w64 $$file | sed 's/ /\\x/g; s/.*/"&"/'; echo '},'; done >$@

include tests/tests.mk $(wildcard packaging/*.mk)

# `make` and `make run` only call make again, for the one program.
DEPENDENT = $(if $(filter-out all run $(BUILD)/dwell,$(MAKECMDGOALS)),obj asan tsan fuzz,obj)
ifneq ($(filter-out all run,$(MAKECMDGOALS)),)
-include $(shell find $(DEPENDENT:%=$(BUILD)/%) -name '*.d' 2>/dev/null)
endif
