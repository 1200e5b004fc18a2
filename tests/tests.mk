# Tests, linters and the demo. Included by the Makefile.

SANITIZE = -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
WORKLOAD_FLAGS = -D_GNU_SOURCE -O2 -g -fomit-frame-pointer -pthread -Wall $(WERROR)
KERNELS ?= 6.1 6.12 latest
PORT ?= 7117
CACHE = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/dwell

UNIT_SOURCES = $(wildcard tests/unit/*.c)
WORKLOADS = $(patsubst tests/%,$(BUILD)/%,$(basename $(wildcard tests/workloads/*.c tests/workloads/*.cc)))
TEST_PROGRAMS = $(BUILD)/dwell $(WORKLOADS) $(addprefix $(BUILD)/tests/,tap uname.so)
# No guest needs these, so tests/run builds them while the first one runs.
NATIVE_PROGRAMS = $(addprefix $(BUILD)/tests/,unit dwell replay fuzz)
ASAN_LIB = $(call objects,asan,$(LIB_SOURCES) $(PROTO_SOURCES))
# Each of these adds what some tests need to those lists.
include $(wildcard tests/*/*.mk)
C_FILES = $(shell find bpf lib daemon tests -name '*.[ch]' -o -name '*.cc')
SHELL_FILES = .ci/run scripts/packages tests/guest tests/arm64/sysroot tests/demo tests/web/host

.PHONY: test-programs guest-programs lint unit fuzz

check:
	@scripts/packages install build guest test
	@$(MAKE) -s $(JOBS) WERROR=-Werror guest-programs
	@BUILD=$(BUILD) WERROR=-Werror tests/run $(KERNELS)

guest-programs: $(TEST_PROGRAMS)
test-programs: guest-programs $(NATIVE_PROGRAMS)

unit:
	@$(MAKE) -s $(JOBS) $(BUILD)/tests/unit $(WORKLOADS)
	@$(BUILD)/tests/unit --quiet

fuzz: $(BUILD)/tests/fuzz
	@FUZZ_RUNS=20000000 python3 -B tests/runner.py fuzz

demo:
	@scripts/packages install build guest
	@$(MAKE) -s $(JOBS) $(BUILD)/dwell $(WORKLOADS)
	@tests/guest -p $(PORT) -t 86400 -- tests/demo $(BUILD) $(PORT)

format:
	@clang-format -i $(C_FILES)

lint: $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c %.cc,$(C_FILES)))
	@clang-format --dry-run --Werror $(C_FILES)
	@shellcheck $(SHELL_FILES)
	@scripts/check-layers
	@flake8 --max-line-length 100 tests tests/run scripts/check-layers
	@! gofmt -l tests | grep .
	@GO111MODULE=off go vet $(addprefix tests/field/languages/,service.go without_c.go)
	@GO111MODULE=off go vet tests/native/profiled.go
	@node --check tests/field/languages/spin.js

TIDY_FLAGS = -std=gnu11 $(INCLUDES) -iquote daemon
$(BUILD)/tidy/bpf/%: TIDY_FLAGS = $(BPF_FLAGS)
$(BUILD)/tidy/%_arm64.c.ok: TIDY_FLAGS += -D__TARGET_ARCH_arm64
$(BUILD)/tidy/%.cc.ok: TIDY_FLAGS = -D_GNU_SOURCE
$(BUILD)/tidy/%.ok: % .clang-tidy $(filter %.h,$(C_FILES)) | $(GENERATED)
	@echo "  TIDY  $<"
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(TIDY_FLAGS) >$@ 2>&1 || { cat $@; false; }

$(BUILD)/asan/daemon/%.o $(BUILD)/asan/tests/%.o $(BUILD)/obj/tests/%.o: INCLUDES += -iquote daemon
$(BUILD)/asan/%.o: %.c | $(GENERATED)
	@echo "  ASAN  $<"
	@mkdir -p $(@D)
	@$(COMPILE) $(SANITIZE) -c -o $@ $<

$(BUILD)/tests/unit: $(call objects,asan,$(UNIT_SOURCES) $(filter-out daemon/main.c,$(DAEMON_SOURCES))) $(ASAN_LIB)
$(BUILD)/tests/replay: $(call objects,asan,tests/tools/replay.c tests/tools/raw.c) $(ASAN_LIB)
$(BUILD)/tests/dwell: $(call objects,asan,$(DAEMON_SOURCES)) $(ASAN_LIB)
$(addprefix $(BUILD)/tests/,unit replay dwell):
	@mkdir -p $(@D)
	@$(CC) $(SANITIZE) -Wl,--as-needed -o $@ $^ $(DAEMON_LIBS)

$(BUILD)/tests/tap: $(call objects,obj,tests/tools/tap.c $(filter-out daemon/main.c,$(DAEMON_SOURCES)) \
		$(LIB_SOURCES) $(PROTO_SOURCES))
	@mkdir -p $(@D)
	@$(CC) -Wl,--as-needed -o $@ $^ $(DAEMON_LIBS)

# Only these guide the fuzzer. What they call comes as it is in the program.
FUZZED = tests/fuzz/fuzz.c lib/unwind/unwind.c $(addprefix lib/runtime/,go/gotab.c jit/parse.c cpython/line_table.c) \
	lib/elf/scan_$(ARCH).c $(wildcard lib/arch/$(ARCH)/decode.c) lib/elf/image.c \
	$(wildcard $(addprefix lib/formats/,*_read.c perf_*.c perf.c build.c capacity.c detect.c foreign.c import_names.c open.c)) \
	$(addprefix lib/sourcecode/,outline.c describe.c frame_names.c) lib/base/intern.c lib/base/text.c
$(BUILD)/fuzz/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	@$(CLANG) -std=gnu11 $(INCLUDES) -MMD -MP $(SANITIZE) -fsanitize=fuzzer-no-link -c -o $@ $<

$(BUILD)/tests/fuzz: $(call objects,fuzz,$(FUZZED)) \
		$(call objects,obj,$(filter-out $(FUZZED),$(LIB_SOURCES)) $(PROTO_SOURCES))
	@mkdir -p $(@D)
	@$(CLANG) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(LIB_LIBS)

$(BUILD)/tests/uname.so: tests/tools/uname.c
	@mkdir -p $(@D)
	@$(CC) $(WORKLOAD_FLAGS) -shared -fPIC -o $@ $<

$(BUILD)/workloads/%: tests/workloads/%.c tests/workloads/truth.h
	@mkdir -p $(@D)
	@$(CC) $(WORKLOAD_FLAGS) -o $@ $<

$(BUILD)/workloads/%: tests/workloads/%.cc tests/workloads/truth.h
	@mkdir -p $(@D)
	@$(CXX) $(WORKLOAD_FLAGS) -o $@ $<
