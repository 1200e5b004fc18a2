# Tests, linters and the demo. Included by the Makefile. pytest.ini says where each test runs.

SANITIZE = -O1 -g1 -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
KERNELS ?= 6.1,6.12,latest
PORT ?= 7117
SOAK_SECONDS ?= 600
CACHE = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/dwell
NPM = $(BUILD)/npm
PYTEST = BUILD=$(abspath $(BUILD)) /usr/bin/python3 -m pytest --kernels=$(KERNELS)
INSTALL_PACKAGES = scripts/packages install build guest test

TEST_PROGRAMS = $(BUILD)/dwell $(addprefix $(BUILD)/tests/,tap unit dwell replay sample push fuzz) \
	$(NPM)/done $(BUILD)/speedscope/done
include tests/workloads/workloads.mk

.PHONY: test-programs test-packages guests test quick unit fuzz field-long soak check-threads eval eval-hosts \
	check-servers check-clients check-fleet check-runtimes arm64 check-arm64 bench bench-web

## Running tests

# dwell itself compiles while the tests' packages are installed.
check:
	@scripts/packages install build
	@$(MAKE) -s -j$$(($$(nproc) + 1)) WERROR=-Werror guests $(BUILD)/dwell $(BUILD)/tests/dwell
	@$(MAKE) -s -j$$(($$(nproc) + 1)) WERROR=-Werror test-programs
	@WERROR=-Werror $(PYTEST) -v --durations=15

test-programs: $(TEST_PROGRAMS)
test-packages:
	@$(INSTALL_PACKAGES)
# A kernel that cannot be had is reported by its tests.
guests: test-packages
	@for kernel in $$(echo $(KERNELS) | tr , ' '); do tests/guest -f -k $$kernel || true; done

# make test TESTS='tests/lib/store -k damage'
test:
	@$(MAKE) -s $(JOBS) test-programs
	@$(PYTEST) $(TESTS)

quick:
	@$(MAKE) -s test TESTS="-q -m 'native and not slow and not reads'"

unit:
	@$(MAKE) -s $(JOBS) $(BUILD)/tests/unit
	@$(PYTEST) -q $(UNIT_TESTS)

fuzz: $(BUILD)/tests/fuzz
	@FUZZ_RUNS=20000000 $(PYTEST) -v tests/fuzz

demo:
	@scripts/packages install build guest
	@$(MAKE) -s $(JOBS) $(BUILD)/dwell $(WORKLOADS)
	@tests/guest -p $(PORT) -t 86400 -- tests/demo $(BUILD) $(PORT)

field-long:
	@$(INSTALL_PACKAGES)
	@$(MAKE) -s $(JOBS) $(BUILD)/dwell $(addprefix $(NATIVE)/,huge huge-zstd new brood rhythms) \
		$(addprefix $(LANGUAGE_BUILD)/,$(filter %-plain,$(GO_PROGRAMS)))
	@$(PYTEST) -v --long -m long tests/bpf $(addprefix tests/lib/,elf runtime/cpython runtime/go)

soak:
	@$(INSTALL_PACKAGES) bench
	@$(MAKE) -s $(JOBS) $(BUILD)/dwell $(BUILD)/bench/loads
	@SOAK_SECONDS=$(SOAK_SECONDS) $(PYTEST) -sv --long $(patsubst %,tests/endure/test_%.py,soak files kills)

# GLib and the other libraries are not built for ThreadSanitizer.
check-threads:
	@$(INSTALL_PACKAGES)
	@$(MAKE) -s $(JOBS) $(BUILD)/tests/dwell-tsan $(WORKLOADS) $(ZOOM_PROGRAMS)
	@DWELL=tests/dwell-tsan G_SLICE=always-malloc \
		TSAN_OPTIONS="ignore_noninstrumented_modules=1 halt_on_error=1" $(PYTEST) -v --long \
		tests/daemon/http/test_access.py tests/daemon/cli/test_view_command.py tests/endure/test_threads.py

# Whole hosts under a daemon on its defaults: real programs with faults, and at rest.
eval-hosts:
	@$(INSTALL_PACKAGES) servers hosts
	@$(MAKE) -s $(JOBS) $(BUILD)/dwell $(HOST_PROGRAMS) $(BUILD)/eval/shop
	@$(PYTEST) -v --long --kernels=6.12 $(addprefix tests/eval/test_,faults.py more_faults.py rest.py lengths.py \
		frameworks.py tasks.py incidents.py switched_faults.py)

# Records programs with known faults in a guest, and judges the answers outside it.
EVAL_ENV = BUILD=$(abspath $(BUILD)) OUT=$(BUILD)/guest-out/eval
eval: eval-hosts
	@$(INSTALL_PACKAGES)
	@$(MAKE) -s $(JOBS) $(BUILD)/dwell $(addprefix $(BUILD)/eval/,shop timed runs) $(ZOOM_BUILD)/skewed
	@$(EVAL_ENV) $(PYTEST) -v --long tests/eval/test_record.py
	@$(EVAL_ENV) PYTHONPATH=tests /usr/bin/python3 -m eval.judge; judged=$$?; \
		$(EVAL_ENV) tests/guest -i -t 3600 -- env BUILD=$(abspath $(BUILD)) /usr/bin/python3 \
		tests/eval/zoom.py handle handle_packed && exit $$judged

# These need micromamba, and downloads too large for `make check`.
check-servers: $(CACHE)/mysql/done
	@$(INSTALL_PACKAGES) servers
	@$(MAKE) -s $(JOBS) $(BUILD)/dwell
	@$(PYTEST) -v --long tests/servers

check-clients: $(CACHE)/clients/done
	@$(INSTALL_PACKAGES) clients
	@$(MAKE) -s $(JOBS) $(NPM)/done $(addprefix $(BUILD)/,dwell tests/dwell cases/lookup cases/fft)
	@$(PYTEST) -v --long tests/clients

# Docker, a kubelet, OpenTelemetry's classes, other distributions' libraries, and a real-time kernel.
check-fleet: $(CACHE)/fleet/done $(CACHE)/old-libraries/done
	@$(INSTALL_PACKAGES) fleet
	@$(MAKE) -s $(JOBS) test-programs
	@$(PYTEST) -v --long $(addprefix tests/package/test_,docker.py kubernetes.py distributions.py) \
		tests/lib/formats/test_otlp_write.py
	@$(PYTEST) -v --kernels=rt -m each_kernel tests/bpf tests/lib/analysis/test_causes.py

RUNTIME_VERSIONS = $(addprefix openjdk-,11 21 23 25) $(addprefix nodejs-,20 22 24 26) \
	$(addprefix ruby-,3.2 3.3 3.4 4.0) $(addprefix php-,8.1 8.5)
check-runtimes: $(RUNTIME_VERSIONS:%=$(CACHE)/%/done)
	@$(INSTALL_PACKAGES)
	@$(MAKE) -s $(JOBS) test-programs
	@$(PYTEST) -v --long $(addprefix tests/lib/runtime/,hotspot v8 ruby php)

conda_mysql = mysql-server=9.6 mysql-client=9.6
conda_fleet = kubernetes-node=1.34 opentelemetry-proto=1.45
conda_old-libraries = glib=2.68 libcurl=7.76
conda_peers = py-spy=0.4
conda_clients = helix=25.07 code-server=4.114 py-spy=0.4 llama.cpp=9222=cpu* gguf=0.17
$(CACHE)/%/done: tests/tests.mk
	@micromamba create -q -y -p $(@D) -c conda-forge $(patsubst %,'%',$(or $(conda_$*),$(subst -,=,$*))) >/dev/null
	@touch $@

# Builds for arm64, with signed return addresses, and runs the core of the guest's tests there.
ARM_ROOT = $(CACHE)/arm64
ARM_BUILD = $(abspath $(BUILD))/arm64
ARM_FLAGS = --sysroot=$(ARM_ROOT) -mbranch-protection=standard
ARM_ENV = PKG_CONFIG_SYSROOT_DIR=$(ARM_ROOT) GOARCH=arm64 \
	PKG_CONFIG_LIBDIR=$(ARM_ROOT)/usr/lib/aarch64-linux-gnu/pkgconfig:$(ARM_ROOT)/usr/share/pkgconfig
ARM_PROGRAMS = $(patsubst $(BUILD)/%,$(ARM_BUILD)/%,$(BUILD)/dwell $(WORKLOADS) $(ZOOM_PROGRAMS) \
	$(LANGUAGE_BUILD)/Store.class)

arm64:
	@$(INSTALL_PACKAGES) arm64
	@tests/arm64/sysroot $(ARM_ROOT)
	@$(ARM_ENV) $(MAKE) -s $(JOBS) BUILD=$(ARM_BUILD) WERROR=-Werror STRIP=aarch64-linux-gnu-strip \
		CC="aarch64-linux-gnu-gcc $(ARM_FLAGS)" CXX="aarch64-linux-gnu-g++ $(ARM_FLAGS)" \
		RUSTC="$(RUSTC) --target aarch64-unknown-linux-gnu --sysroot $(ARM_ROOT)/usr -C linker=aarch64-linux-gnu-gcc" \
		$(ARM_PROGRAMS)

check-arm64: arm64
	@BUILD=$(ARM_BUILD) /usr/bin/python3 -m pytest -v --long --arm64=$(ARM_ROOT) --kernels=6.12 \
		tests/bpf/test_accounting.py tests/lib/unwind/test_ends.py tests/daemon/zoom tests/arm64 \
		$(addsuffix ::TestCaptured,$(addprefix tests/lib/runtime/,hotspot/test_hotspot.py v8/test_v8.py))

# make bench measures dwell beside its peers; docs/internals/performance.md has the results. With
# HERE=1 it loads BPF programs into this machine's own kernel, through sudo, instead of a guest's.
BENCH_OUT = $(abspath $(BUILD))/guest-out/bench
BENCH_PROGRAMS = $(BUILD)/dwell $(BUILD)/tests/tap $(BUILD)/tests/huge $(addprefix $(BUILD)/bench/,loads speed) \
	$(LANGUAGE_BUILD)/go-parked
BENCH_PARTS = bench-overhead bench-growth bench-host bench-native bench-files bench-runtimes
ON_THIS_KERNEL = $(if $(HERE),sudo $(1) env DWELL_TEST_GUEST=1)
bench-overhead bench-runtimes: BENCH_PREFIX = $(call ON_THIS_KERNEL,taskset -c 0)
bench-growth bench-host: BENCH_PREFIX = $(call ON_THIS_KERNEL)

bench: $(if $(shell command -v micromamba),$(CACHE)/peers/done)
	@$(INSTALL_PACKAGES) bench servers hosts
	@$(MAKE) -s $(JOBS) $(BENCH_PROGRAMS)
	@$(MAKE) -sk -j1 $(BENCH_PARTS)

.PHONY: $(BENCH_PARTS)
bench-runtimes: $(BUILD)/hosts/Orders.class
$(BENCH_PARTS): bench-%: $(BENCH_PROGRAMS)
	@mkdir -p $(BENCH_OUT)
	@$(BENCH_PREFIX) OUT=$(BENCH_OUT) $(PYTEST) -sq --long tests/bench/test_$*.py

bench-web:
	@scripts/packages install build test
	@$(MAKE) -s $(JOBS) $(BUILD)/dwell $(BUILD)/tests/huge $(NPM)/done
	@DWELL=$(abspath $(BUILD))/dwell $(PYTEST) -sq --long tests/bench/test_web.js

## Linters

C_FILES := $(shell find bpf lib daemon docs tests -name '*.[ch]' -o -name '*.cc')
SHELL_FILES = .ci/run scripts/packages scripts/find-bpftool $(addprefix tests/,guest demo arm64/sysroot daemon/web/host \
	workloads/linked/build workloads/split/build) \
	$(addprefix packaging/,dwell.bash man-commands build-deb build-image debian/postrm)
PYTHON_SOURCES = $(shell grep -l '^.!.*python' scripts/*)
LINTERS = $(addprefix lint-,tidy format layers python shell go javascript)

.PHONY: lint $(LINTERS)
lint: $(LINTERS)

format:
	@clang-format -i $(C_FILES)

lint-tidy: $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c %.cc,$(C_FILES)))
lint-format:
	@clang-format --dry-run --Werror $(C_FILES)
lint-layers:
	@scripts/check-layers
lint-python:
	@flake8 --max-line-length 100 tests $(PYTHON_SOURCES)
	@mypy --strict --scripts-are-modules --no-error-summary --cache-dir $(BUILD)/mypy $(PYTHON_SOURCES)
lint-shell:
	@shellcheck $(SHELL_FILES)
lint-go:
	@! gofmt -l tests | grep .
	@CGO_ENABLED=0 $(GO_ENV) go vet $(addprefix $(LANGUAGES)/,service.go without_c.go)
	@CGO_ENABLED=0 $(GO_ENV) go vet tests/workloads/profiled.go
	@CGO_ENABLED=0 $(GO_ENV) go vet $(LANGUAGES)/parked.go
	@CGO_ENABLED=0 $(GO_ENV) go vet tests/workloads/hosts/gateway.go
# The editor's extension is checked where its libraries are.
lint-javascript: $(NPM)/done
	@NODE_PATH=$(abspath $(NPM))/node_modules $(NPM)/node_modules/.bin/eslint \
		--config tests/npm/eslint.config.js --max-warnings 0 tests daemon/web packaging/vscode
	@$(NPM)/node_modules/.bin/tsc -p tests/npm/web.tsconfig.json
	@mkdir -p $(NPM)/vscode && cp packaging/vscode/extension.js tests/npm/vscode.tsconfig.json $(NPM)/vscode
	@$(NPM)/node_modules/.bin/tsc -p $(NPM)/vscode/vscode.tsconfig.json

# How far the analyzer follows a function's paths. Its own default, 225000, takes ten times as long
# and reaches a few percent more of the code.
TIDY_NODES ?= 10000
TIDY_FLAGS = -std=gnu11 $(INCLUDES) -iquote daemon -iquote tests/unit
$(BUILD)/tidy/bpf/%: TIDY_FLAGS = $(BPF_FLAGS)
$(BUILD)/tidy/%_arm64.c.ok: TIDY_FLAGS += -D__TARGET_ARCH_arm64
$(BUILD)/tidy/%.cc.ok: TIDY_FLAGS = -D_GNU_SOURCE
$(BUILD)/tidy/%.ok: % .clang-tidy $(filter %.h,$(C_FILES)) | $(GENERATED)
	@echo "  TIDY  $<"
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(TIDY_FLAGS) -Xclang -analyzer-config \
		-Xclang max-nodes=$(TIDY_NODES) >$@ 2>&1 || { cat $@; false; }

## Programs that are made of dwell's own sources

UNIT_TESTS := $(shell find tests -name 'test_*.c' | sort)
UNIT_SOURCES = $(wildcard tests/unit/*.c) $(UNIT_TESTS)
LIBRARY = $(LIB_SOURCES) $(PROTO_SOURCES)
ALL_BUT_MAIN = $(filter-out daemon/main.c,$(DAEMON_SOURCES)) $(LIBRARY)

$(BUILD)/asan/daemon/%.o $(BUILD)/asan/tests/%.o $(BUILD)/obj/tests/%.o: INCLUDES += -iquote daemon -iquote tests/unit
$(BUILD)/asan/%.o: %.c | $(GENERATED)
	@echo "  ASAN  $<"
	@mkdir -p $(@D)
	@$(COMPILE) $(SANITIZE) -c -o $@ $<

$(BUILD)/tests/unit: $(call objects,asan,$(UNIT_SOURCES) $(ALL_BUT_MAIN)) | $(WORKLOADS) $(ZOOM_PROGRAMS) \
	$(BUILD)/linked/done $(BUILD)/split/done $(addprefix $(LANGUAGE_BUILD)/,go-lld go-stripped)
$(BUILD)/tests/replay: $(call objects,asan,tests/tools/replay.c tests/tools/raw.c $(LIBRARY))
$(BUILD)/tests/sample: $(call objects,asan,tests/tools/sample.c $(LIBRARY))
$(BUILD)/tests/push: $(call objects,asan,tests/tools/push.c $(ALL_BUT_MAIN))
$(BUILD)/tests/dwell: $(call objects,asan,$(DAEMON_SOURCES) $(LIBRARY))
$(addprefix $(BUILD)/tests/,unit replay sample push dwell):
	@mkdir -p $(@D)
	@$(CC) $(SANITIZE) -Wl,--as-needed -o $@ $^ $(DAEMON_LIBS)

$(BUILD)/tests/tap: $(call objects,obj,tests/tools/tap.c $(ALL_BUT_MAIN))
$(BUILD)/tests/huge: $(call objects,obj,tests/tools/huge.c $(LIBRARY))
$(BUILD)/eval/runs: $(call objects,obj,tests/tools/runs.c $(LIBRARY))
$(BUILD)/bench/speed: $(call objects,obj,tests/bench/speed.c tests/bench/loop.c tests/tools/raw.c $(LIBRARY))
$(addprefix $(BUILD)/,tests/tap tests/huge eval/runs bench/speed):
	@mkdir -p $(@D)
	@$(CC) -Wl,--as-needed -o $@ $^ $(DAEMON_LIBS)

# Only these guide the fuzzer. What they call comes as it is in the program.
FUZZED = tests/fuzz/fuzz.c lib/unwind/unwind.c $(addprefix lib/runtime/,go/gotab.c jit/parse.c \
		cpython/line_table.c cpython/code_object.c code_map.c code_objects.c) \
	lib/elf/scan_$(ARCH).c lib/elf/leaf_$(ARCH).c $(wildcard lib/arch/$(ARCH)/decode.c) lib/elf/image.c \
	$(wildcard $(addprefix lib/formats/,*_read.c perf_*.c import_*.c)) lib/formats/pprof_values.c lib/formats/readers.c \
	lib/convert/foreign.c lib/convert/import_parse.c \
	$(addprefix lib/sourcecode/,outline.c describe.c) lib/classify/frame_names.c lib/base/intern.c lib/base/text.c
$(BUILD)/fuzz/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	@$(CLANG) -std=gnu11 $(INCLUDES) -MMD -MP $(SANITIZE) -fsanitize=fuzzer-no-link -c -o $@ $<

$(BUILD)/tests/fuzz: $(call objects,fuzz,$(FUZZED)) \
		$(call objects,obj,$(filter-out $(FUZZED),$(LIB_SOURCES)) $(PROTO_SOURCES))
	@mkdir -p $(@D)
	@$(CLANG) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(LIB_LIBS)

LOCK_CALLS = g_mutex_lock g_mutex_trylock g_mutex_unlock g_cond_wait g_cond_wait_until g_async_queue_push \
	g_async_queue_timeout_pop g_thread_pool_new g_thread_pool_push g_atomic_rc_box_release_full
$(BUILD)/tsan/%.o: INCLUDES += -iquote daemon
$(BUILD)/tsan/%.o: %.c | $(GENERATED)
	@echo "  TSAN  $<"
	@mkdir -p $(@D)
	@$(COMPILE) -O1 -g -fsanitize=thread -c -o $@ $<

$(BUILD)/tests/dwell-tsan: $(call objects,tsan,tests/endure/locks.c $(DAEMON_SOURCES) $(LIBRARY))
	@mkdir -p $(@D)
	@$(CC) -fsanitize=thread -Wl,--as-needed $(LOCK_CALLS:%=-Wl,--wrap=%) -o $@ $^ $(DAEMON_LIBS)

## From npm: real clients for the tests, and the linters for JavaScript. They are installed under
## build/, where the other linters do not come across their C, Go and Python.

NPM_FILES = $(addprefix tests/npm/,package.json package-lock.json .npmrc)
$(NPM)/done: $(NPM_FILES)
	@echo "  NPM   $<"
	@mkdir -p $(@D)
	@cp $(NPM_FILES) $(@D)
	@cd $(@D) && npm ci --prefer-offline --loglevel=error >/dev/null
	@touch $@

$(BUILD)/speedscope/done:
	@mkdir -p $(@D)
	@cd $(@D) && tar -xzf $$(npm pack --silent speedscope@1.25.0)
	@touch $@
