# make eval records programs with known faults in a guest, and judges the answers outside it.
EVAL_PROGRAMS = $(BUILD)/dwell $(addprefix $(BUILD)/eval/,shop timed runs)
EVAL_ENV = env BUILD=$(abspath $(BUILD)) OUT=$(BUILD)/guest-out/eval PYTHONPATH=tests
TEST_PROGRAMS += $(EVAL_PROGRAMS)

.PHONY: eval
eval:
	@scripts/packages install build guest test
	@$(MAKE) -s $(JOBS) test-programs
	@$(EVAL_ENV) tests/guest -n 4 -t 3600 -- env BUILD=$(abspath $(BUILD)) /usr/bin/python3 -B \
		tests/runner.py eval.record
	@$(EVAL_ENV) /usr/bin/python3 -B -m eval.judge; judged=$$?; \
		$(EVAL_ENV) tests/guest -i -t 3600 -- env BUILD=$(abspath $(BUILD)) /usr/bin/python3 -B \
		tests/eval/zoom.py handle handle_packed && exit $$judged

$(BUILD)/eval/shop: $(wildcard tests/eval/shop/*) tests/workloads/truth.h
$(BUILD)/eval/timed: tests/eval/timed.c tests/workloads/truth.h
$(BUILD)/eval/shop $(BUILD)/eval/timed:
	@mkdir -p $(@D)
	@$(CC) $(WORKLOAD_FLAGS) -o $@ $(filter %.c,$^) -lz -lm

$(BUILD)/eval/runs: $(call objects,obj,tests/tools/runs.c $(LIB_SOURCES) $(PROTO_SOURCES))
	@mkdir -p $(@D)
	@$(CC) -Wl,--as-needed -o $@ $^ $(LIB_LIBS)
