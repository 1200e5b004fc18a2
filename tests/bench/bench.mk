# make bench measures dwell beside its peers; docs/performance.md has the results. With HERE=1 it
# loads BPF programs into this machine's own kernel, through sudo, instead of a guest's.
BENCH_OUT = $(abspath $(BUILD))/guest-out/bench
BENCH_PROGRAMS = $(BUILD)/dwell $(BUILD)/tests/tap $(addprefix $(BUILD)/bench/,loads speed)
BENCH_RUNNER = BUILD=$(abspath $(BUILD)) /usr/bin/python3 -B tests/runner.py
# $(1) is the guest's options, and $(2) what comes before the command on this machine.
bench_live = $(if $(HERE),sudo $(2) env DWELL_TEST_GUEST=1 OUT=$(BENCH_OUT),\
	OUT=$(BENCH_OUT) tests/guest $(1) -t 7200 -- env) $(BENCH_RUNNER)
BENCH_PARTS = bench-overhead bench-growth bench-host bench-native

.PHONY: bench $(BENCH_PARTS)
bench:
	@scripts/packages install build guest test bench
	@$(MAKE) -s $(JOBS) $(BENCH_PROGRAMS)
	@$(MAKE) -sk -j1 $(BENCH_PARTS)

$(BENCH_PARTS): $(BENCH_PROGRAMS) | $(BENCH_OUT)
$(BENCH_OUT):
	@mkdir -p $@
bench-overhead:
	@$(call bench_live,-i,taskset -c 0) bench.overhead
bench-growth:
	@$(call bench_live,-i) bench.growth
bench-host:
	@$(call bench_live) bench.host
bench-native:
	@env OUT=$(BENCH_OUT) $(BENCH_RUNNER) bench.native

$(BUILD)/bench/loads: tests/bench/loads.c tests/workloads/truth.h
	@mkdir -p $(@D)
	@$(CC) $(WORKLOAD_FLAGS) -o $@ $<

$(BUILD)/bench/speed: $(call objects,obj,tests/bench/speed.c tests/bench/loop.c tests/tools/raw.c \
	$(LIB_SOURCES) $(PROTO_SOURCES))
	@mkdir -p $(@D)
	@$(CC) -Wl,--as-needed -o $@ $^ $(LIB_LIBS)
