# The programs that the tests profile. Included by tests/tests.mk.

WORKLOAD_FLAGS = -D_GNU_SOURCE -O2 -g -fomit-frame-pointer -pthread -Wall $(WERROR)
TRUTH = tests/workloads/truth.h
# Debian's, not one that rustup has put first in the path.
RUSTC ?= /usr/bin/rustc
STRIP ?= strip
GO_ENV = GOCACHE=$(abspath $(BUILD))/go-cache GO111MODULE=off

# $(1) is the compiler and its options, and $(2) the libraries.
define build_workload
@mkdir -p $(@D)
@$(1) $(WORKLOAD_FLAGS) -o $@ $(filter %.c %.cc,$^) $(2)
endef

WORKLOADS = $(patsubst tests/%,$(BUILD)/%,$(basename $(wildcard tests/workloads/*.c tests/workloads/*.cc)))
TEST_PROGRAMS += $(WORKLOADS) $(addprefix $(BUILD)/workloads/,futexes-musl futexes-static names.done) \
	$(addprefix $(BUILD)/,tests/uname.so tests/profiled eval/shop eval/timed)

$(BUILD)/workloads/%: tests/workloads/%.c $(TRUTH)
	$(call build_workload,$(CC))
$(BUILD)/workloads/%: tests/workloads/%.cc $(TRUTH)
	$(call build_workload,$(CXX))
$(BUILD)/workloads/futexes-musl: tests/workloads/futexes.c $(TRUTH)
	$(call build_workload,musl-gcc)
$(BUILD)/workloads/futexes-static: tests/workloads/futexes.c $(TRUTH)
	$(call build_workload,$(CC) -static)
$(BUILD)/tests/uname.so: tests/tools/uname.c
	$(call build_workload,$(CC) -shared -fPIC)
$(BUILD)/bench/loads: tests/bench/loads.c $(TRUTH)
	$(call build_workload,$(CC))
$(BUILD)/eval/shop: $(wildcard tests/eval/shop/*) $(TRUTH)
	$(call build_workload,$(CC),-lz -lm)
$(BUILD)/eval/timed: tests/eval/timed.c $(TRUTH)
	$(call build_workload,$(CC),-lm)
$(BUILD)/tests/profiled: tests/workloads/profiled.go
	@CGO_ENABLED=0 $(GO_ENV) go build -o $@ $<

# perf follows frame pointers, and prints a program's path among its other columns.
$(BUILD)/workloads/names: WORKLOAD_FLAGS += -fno-omit-frame-pointer
$(BUILD)/workloads/names.done: $(BUILD)/workloads/names
	@install -D $< "$(@D)/my programs (old)/names"
	@touch $@

## cases/: the tutorial's programs. They are built as if elsewhere, so their paths are not the checkout's.
CASE_FLAGS = -O1 -g -fno-inline -Wall $(WERROR) -ffile-prefix-map=$(CURDIR)=/build/job-7
TEST_PROGRAMS += $(addprefix $(BUILD)/cases/,lookup fft)

$(BUILD)/cases/lookup: tests/workloads/cases/lookup.c
$(BUILD)/cases/fft: $(wildcard tests/workloads/cases/fft/*)
$(addprefix $(BUILD)/cases/,lookup fft):
	@mkdir -p $(@D)
	@$(CC) $(CASE_FLAGS) -o $@ $(filter %.c,$^)

## split/ has a library with its debug data in every form, and linked/ programs with split DWARF and
## with merged functions.
TEST_PROGRAMS += $(BUILD)/split/done $(BUILD)/linked/done

$(BUILD)/split/done: $(wildcard tests/workloads/split/*) $(TRUTH)
	@CLANG=$(CLANG) tests/workloads/split/build $(@D)
$(BUILD)/linked/done: $(wildcard tests/workloads/linked/*) tests/workloads/stacks.c $(TRUTH)
	@CLANG=$(CLANG) tests/workloads/linked/build $(@D)

## zoom/
ZOOM_BUILD = $(BUILD)/zoom
ZOOM_PROGRAMS = $(addprefix $(ZOOM_BUILD)/,skewed flows flows-stripped throws panics grows)
TEST_PROGRAMS += $(ZOOM_PROGRAMS)

$(ZOOM_BUILD)/%: tests/workloads/zoom/%.c tests/workloads/zoom/start.h $(TRUTH)
	$(call build_workload,$(CC))

$(ZOOM_BUILD)/throws: tests/workloads/zoom/throws.cc
	$(call build_workload,$(CXX))

$(ZOOM_BUILD)/flows-stripped: $(ZOOM_BUILD)/flows
	@$(STRIP) -o $@ $<

$(ZOOM_BUILD)/panics: tests/workloads/zoom/panics.rs
	@mkdir -p $(@D)
	@$(RUSTC) -O -C strip=debuginfo -o $@ $<

$(ZOOM_BUILD)/grows: tests/workloads/zoom/grows.go
	@CGO_ENABLED=0 $(GO_ENV) go build -ldflags='-s -w' -o $@ $<

## native/: a file in chains/ is named for the way it was built, in at most the 15 bytes that the
## kernel keeps.
NATIVE = $(BUILD)/field/native
C_CHAINS = $(foreach linker,bfd lld mold,clang-$(linker)-pie \
		$(addprefix gcc-$(linker)-,pie fixed static spie)) \
	gcc-bfd-fp clang-lld-fp musl-bfd-pie musl-bfd-static gxx-bfd-pie clangxx-lld-pie
CHAINS = $(C_CHAINS) $(addprefix library-,bfd lld mold) moved-mmap moved-mremap rust rust-fp
TEST_PROGRAMS += $(addprefix $(NATIVE)/chains/,$(CHAINS))

chain_gcc = gcc
chain_clang = $(CLANG)
chain_musl = musl-gcc
chain_gxx = g++ -x c++
chain_clangxx = $(CLANG) -x c++
chain_pie = -fPIE -pie
chain_fixed = -fno-PIE -no-pie
chain_static = -static
chain_spie = -fPIE -static-pie
chain_fp = -fno-omit-frame-pointer -momit-leaf-frame-pointer
chain_base_bfd = -Ttext-segment
chain_base_lld = --image-base
chain_base_mold = --image-base
chain_part = $(word $(1),$(subst -, ,$*))
CHAIN_SOURCES = tests/workloads/native/chain.c $(TRUTH)

$(addprefix $(NATIVE)/chains/,$(C_CHAINS)): $(NATIVE)/chains/%: $(CHAIN_SOURCES)
	@mkdir -p $(@D)
	@$(chain_$(call chain_part,1)) $(WORKLOAD_FLAGS) -fuse-ld=$(call chain_part,2) \
		$(chain_$(call chain_part,3)) -o $@ $<

$(NATIVE)/chain-%.so: $(CHAIN_SOURCES)
	@mkdir -p $(@D)
	@gcc $(WORKLOAD_FLAGS) -shared -fPIC -fuse-ld=$* -Wl,$(chain_base_$*)=0x30000000 -o $@ $<

$(NATIVE)/chains/library-%: $(NATIVE)/chain-%.so
	@mkdir -p $(@D)
	@gcc -o $@ $(abspath $<)

$(NATIVE)/move-%.so: tests/workloads/native/move_text.c
	@mkdir -p $(@D)
	@gcc $(WORKLOAD_FLAGS) $(if $(filter mremap,$*),-DBY_MREMAP) -shared -fPIC -o $@ $<

$(NATIVE)/chains/moved-%: $(CHAIN_SOURCES) $(NATIVE)/move-%.so
	@mkdir -p $(@D)
	@gcc $(WORKLOAD_FLAGS) -fuse-ld=lld -o $@ $< -Wl,--no-as-needed $(abspath $(lastword $^))

$(NATIVE)/chains/rust $(NATIVE)/chains/rust-fp: tests/workloads/native/chain.rs
	@mkdir -p $(@D)
	@$(RUSTC) -O -g -C force-frame-pointers=$(if $(filter %-fp,$@),yes,no) -o $@ $<
	@objcopy --remove-section .debug_aranges $@

TEST_PROGRAMS += $(addprefix $(NATIVE)/,old new old.so new.so changes brood rhythms callbacks fibers)

$(addprefix $(NATIVE)/,old new old.so new.so): tests/workloads/native/work.c $(TRUTH)
	@mkdir -p $(@D)
	@$(CC) $(WORKLOAD_FLAGS) -DWORK=$(basename $(@F))_work $(if $(suffix $@),-shared -fPIC) -o $@ $<

$(addprefix $(NATIVE)/,changes brood rhythms): $(NATIVE)/%: tests/workloads/native/%.c $(TRUTH)
	$(call build_workload,$(CC))
$(NATIVE)/callbacks: tests/workloads/native/callbacks.c $(TRUTH)
	$(call build_workload,musl-gcc)
$(NATIVE)/fibers: tests/workloads/native/fibers.c $(TRUTH)
	$(call build_workload,$(CC),-lboost_context)

# A unit's references are relative to its own start, so copies of it are valid DWARF too.
$(NATIVE)/huge: tests/workloads/native/work.c $(TRUTH)
	@mkdir -p $(@D)
	@$(CC) $(WORKLOAD_FLAGS) -fno-eliminate-unused-debug-types -o $@ $<
	@objcopy --dump-section .debug_info=$@.unit $@
	@python3 -c 'import sys; unit = sys.stdin.buffer.read(); \
		sys.stdout.buffer.write(unit * (2**30 // len(unit)))' <$@.unit >$@.units
	@objcopy --update-section .debug_info=$@.units $@
	@rm $@.unit $@.units

$(NATIVE)/huge-zstd: $(NATIVE)/huge
	@objcopy --compress-debug-sections=zstd $< $@

## languages/
LANGUAGES = tests/workloads/languages
LANGUAGE_BUILD = $(BUILD)/field/languages
PYTHONS = 3.9 3.10 3.11 3.12 3.13 3.14 3.15
PYTHON_CACHE = $(CACHE)/python
NEW_GO = 1.26
NEW_GO_CACHE = $(CACHE)/go/$(NEW_GO)
GO_PROGRAMS = $(foreach kind,plain stripped cgo,go-$(kind) $(if $(shell command -v micromamba),newgo-$(kind)))
GO_CALLBACKS = go-callbacks $(if $(shell command -v micromamba),newgo-callbacks)
go_command = $(if $(filter newgo,$*),$(NEW_GO_CACHE)/bin/go,go)
GO_BUILD = $(GO_ENV) CC=gcc $(go_command) build -o $@

TEST_PROGRAMS += $(addprefix $(LANGUAGE_BUILD)/,$(filter-out %-plain,$(GO_PROGRAMS)) \
	go-lld $(GO_CALLBACKS) $(GO_CALLBACKS:callbacks=parked) toy_jit embed Calls.class Store.class Waits.class waits pythons)

$(LANGUAGE_BUILD)/%-plain: $(LANGUAGES)/service.go $(LANGUAGES)/without_c.go
	@CGO_ENABLED=0 $(GO_BUILD) $^
$(LANGUAGE_BUILD)/%-stripped: $(LANGUAGES)/service.go $(LANGUAGES)/without_c.go
	@CGO_ENABLED=0 $(GO_BUILD) -buildmode=pie -ldflags='-s -w' $^
$(LANGUAGE_BUILD)/%-cgo: $(LANGUAGES)/service.go $(LANGUAGES)/with_c.go
	@CGO_ENABLED=1 $(GO_BUILD) $^
$(LANGUAGE_BUILD)/%-callbacks: $(wildcard $(LANGUAGES)/callbacks/*)
	@CGO_ENABLED=1 $(GO_BUILD) ./$(LANGUAGES)/callbacks
$(LANGUAGE_BUILD)/%-parked: $(LANGUAGES)/parked.go
	@CGO_ENABLED=0 $(GO_BUILD) -buildmode=pie -ldflags='-s -w' $^
$(LANGUAGE_BUILD)/%-lld: $(LANGUAGES)/service.go $(LANGUAGES)/with_c.go
	@CGO_ENABLED=1 $(GO_BUILD) -buildmode=pie -ldflags='-s -w -linkmode=external -extldflags=-fuse-ld=lld' $^

# Without micromamba, the tests of a current Go count as skipped.
$(addprefix $(LANGUAGE_BUILD)/newgo-,plain stripped cgo callbacks parked): | $(NEW_GO_CACHE)/bin/go
$(NEW_GO_CACHE)/bin/go:
	@echo "Installing Go $(NEW_GO) from conda-forge in $(NEW_GO_CACHE)"
	@micromamba create -q -y -p $(NEW_GO_CACHE) -c conda-forge go-nocgo=$(NEW_GO) >/dev/null

$(LANGUAGE_BUILD)/toy_jit: $(LANGUAGES)/toy_jit.c $(TRUTH)
	$(call build_workload,$(CC))

$(LANGUAGE_BUILD)/embed: $(LANGUAGES)/embed.c
	@mkdir -p $(@D)
	@$(CC) $(WORKLOAD_FLAGS) -s -no-pie -o $@ $< \
		$$(/usr/bin/python3-config --configdir)/libpython3*[0-9].a -lexpat -lz -lm

$(LANGUAGE_BUILD)/%.class: $(LANGUAGES)/%.java
	@javac --release 11 -Xlint:all -Werror -d $(@D) $<

$(LANGUAGE_BUILD)/waits: $(LANGUAGES)/waits.rs
	@$(RUSTC) -O -g -D warnings -o $@ $<

# Debian has one Python. Without micromamba, the tests of the others count as skipped.
$(LANGUAGE_BUILD)/pythons:
	@mkdir -p $(@D) $(PYTHON_CACHE)
	@for version in $(if $(shell command -v micromamba),$(PYTHONS)); do \
		[ -x $(PYTHON_CACHE)/$$version/bin/python ] || { \
			echo "Installing Python $$version from conda-forge in $(PYTHON_CACHE)"; \
			micromamba create -q -y -p $(PYTHON_CACHE)/$$version -c conda-forge python=$$version >/dev/null; \
		} || exit; \
	done
	@ln -sfn $(PYTHON_CACHE) $@

## hosts/: services with faults to find, for tests/eval.
HOST_PROGRAMS = $(addprefix $(BUILD)/hosts/,workers clocked gateway Ledger.class Orders.class quotes tickets)
TEST_PROGRAMS += $(BUILD)/hosts/workers $(BUILD)/hosts/gateway

$(BUILD)/hosts/workers $(BUILD)/hosts/clocked: $(BUILD)/hosts/%: tests/workloads/hosts/%.c
	$(call build_workload,$(CC))
$(BUILD)/hosts/quotes: tests/workloads/hosts/quotes.cc
	@mkdir -p $(@D) && $(CXX) -O2 -g -pthread -o $@ $<
$(BUILD)/hosts/tickets: tests/workloads/hosts/tickets.rs
	@mkdir -p $(@D) && $(RUSTC) -O -D warnings -o $@ $<
$(BUILD)/hosts/gateway: tests/workloads/hosts/gateway.go
	@CGO_ENABLED=0 $(GO_ENV) go build -o $@ $<
$(BUILD)/hosts/Ledger.class: tests/workloads/hosts/Ledger.java
	@javac -Xlint:all -Werror -d $(@D) $<
$(BUILD)/hosts/Orders.class: tests/workloads/hosts/Orders.java
	@javac -cp /usr/share/java/tomcat10-embed-core.jar -d $(@D) $<
