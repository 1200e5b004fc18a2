# A library with its debug data in every form, for the unit tests and the guest.
TEST_PROGRAMS += $(BUILD)/split/done
$(BUILD)/tests/unit: | $(BUILD)/split/done

$(BUILD)/split/done: $(wildcard tests/field/split/*) tests/workloads/truth.h
	@CLANG=$(CLANG) tests/field/split/build $(@D)

lint: lint-split
.PHONY: lint-split
lint-split:
	@shellcheck tests/field/split/build
