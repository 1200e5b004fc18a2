# Programs for test_go.py, test_jits.py, test_python.py and test_waits.py.
LANGUAGES = tests/field/languages
LANGUAGE_BUILD = $(BUILD)/field/languages
PYTHONS = 3.9 3.10 3.11 3.12 3.13 3.14 3.15
PYTHON_CACHE = $(CACHE)/python
NEW_GO = 1.26
NEW_GO_CACHE = $(CACHE)/go/$(NEW_GO)
GO_PROGRAMS = $(foreach kind,plain stripped cgo,go-$(kind) $(if $(shell command -v micromamba),newgo-$(kind)))
GO_CALLBACKS = go-callbacks $(if $(shell command -v micromamba),newgo-callbacks)
go_command = $(if $(filter newgo,$*),$(NEW_GO_CACHE)/bin/go,go)
GO_BUILD = GOCACHE=$(abspath $(BUILD))/go-cache GO111MODULE=off CC=gcc $(go_command) build -o $@

TEST_PROGRAMS += $(addprefix $(LANGUAGE_BUILD)/,$(filter-out %-plain,$(GO_PROGRAMS)) \
	go-lld $(GO_CALLBACKS) toy_jit embed Calls.class Spin.class Waits.class waits pythons)

$(LANGUAGE_BUILD)/%-plain: $(LANGUAGES)/service.go $(LANGUAGES)/without_c.go
	@CGO_ENABLED=0 $(GO_BUILD) $^
$(LANGUAGE_BUILD)/%-stripped: $(LANGUAGES)/service.go $(LANGUAGES)/without_c.go
	@CGO_ENABLED=0 $(GO_BUILD) -buildmode=pie -ldflags='-s -w' $^
$(LANGUAGE_BUILD)/%-cgo: $(LANGUAGES)/service.go $(LANGUAGES)/with_c.go
	@CGO_ENABLED=1 $(GO_BUILD) $^
$(LANGUAGE_BUILD)/%-callbacks: $(wildcard $(LANGUAGES)/callbacks/*)
	@CGO_ENABLED=1 $(GO_BUILD) ./$(LANGUAGES)/callbacks
$(LANGUAGE_BUILD)/%-lld: $(LANGUAGES)/service.go $(LANGUAGES)/with_c.go
	@CGO_ENABLED=1 $(GO_BUILD) -buildmode=pie -ldflags='-s -w -linkmode=external -extldflags=-fuse-ld=lld' $^
$(BUILD)/tests/unit: | $(addprefix $(LANGUAGE_BUILD)/,go-lld go-stripped)

# Without micromamba, the tests of a current Go count as skipped.
$(addprefix $(LANGUAGE_BUILD)/newgo-,plain stripped cgo callbacks): | $(NEW_GO_CACHE)/bin/go
$(NEW_GO_CACHE)/bin/go:
	@echo "Installing Go $(NEW_GO) from conda-forge in $(NEW_GO_CACHE)"
	@micromamba create -q -y -p $(NEW_GO_CACHE) -c conda-forge go-nocgo=$(NEW_GO) >/dev/null

$(LANGUAGE_BUILD)/toy_jit: $(LANGUAGES)/toy_jit.c tests/workloads/truth.h
	@mkdir -p $(@D)
	@$(CC) $(WORKLOAD_FLAGS) -o $@ $<

$(LANGUAGE_BUILD)/embed: $(LANGUAGES)/embed.c
	@mkdir -p $(@D)
	@$(CC) $(WORKLOAD_FLAGS) -s -no-pie -o $@ $< \
		$$(/usr/bin/python3-config --configdir)/libpython3*[0-9].a -lexpat -lz -lm

$(LANGUAGE_BUILD)/%.class: $(LANGUAGES)/%.java
	@javac -Xlint:all -Werror -d $(@D) $<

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
