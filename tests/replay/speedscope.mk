# speedscope, for its importer. Without npm that test counts as skipped.
SPEEDSCOPE_VERSION = 1.25.0
NATIVE_PROGRAMS += $(if $(shell command -v npm),$(BUILD)/speedscope/done)

$(BUILD)/speedscope/done:
	@mkdir -p $(@D)
	@cd $(@D) && tar -xzf $$(npm pack --silent speedscope@$(SPEEDSCOPE_VERSION))
	@touch $@

lint: lint-speedscope
.PHONY: lint-speedscope
lint-speedscope:
	@node --check tests/replay/speedscope.js
