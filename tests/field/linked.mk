# Programs with split DWARF and with folded functions, for the unit tests and the guest.
TEST_PROGRAMS += $(BUILD)/linked/done
$(BUILD)/tests/unit: | $(BUILD)/linked/done

$(BUILD)/linked/done: $(wildcard tests/field/linked/*) tests/workloads/stacks.c tests/workloads/truth.h
	@CLANG=$(CLANG) tests/field/linked/build $(@D)

lint: lint-linked
.PHONY: lint-linked
lint-linked:
	@shellcheck tests/field/linked/build
