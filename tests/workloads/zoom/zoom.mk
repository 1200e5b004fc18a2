# Programs for the tests and the evaluation of zoom.
ZOOM_BUILD = $(BUILD)/zoom
ZOOM_PROGRAMS = $(addprefix $(ZOOM_BUILD)/,skewed flows flows-stripped throws panics grows)
RUSTC ?= /usr/bin/rustc
STRIP ?= strip

TEST_PROGRAMS += $(ZOOM_PROGRAMS)
$(BUILD)/tests/unit: | $(ZOOM_PROGRAMS)

$(ZOOM_BUILD)/%: tests/zoom/%.c tests/zoom/start.h tests/workloads/truth.h
	@mkdir -p $(@D)
	@$(CC) $(WORKLOAD_FLAGS) -o $@ $<

$(ZOOM_BUILD)/throws: tests/zoom/throws.cc
	@mkdir -p $(@D)
	@$(CXX) $(WORKLOAD_FLAGS) -o $@ $<

$(ZOOM_BUILD)/flows-stripped: $(ZOOM_BUILD)/flows
	@$(STRIP) -o $@ $<

$(ZOOM_BUILD)/panics: tests/zoom/panics.rs
	@mkdir -p $(@D)
	@$(RUSTC) -O -C strip=debuginfo -o $@ $<

$(ZOOM_BUILD)/grows: tests/zoom/grows.go
	@CGO_ENABLED=0 GOCACHE=$(abspath $(BUILD))/go-cache GO111MODULE=off \
		go build -ldflags='-s -w' -o $@ $<
